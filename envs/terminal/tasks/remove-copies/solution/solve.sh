#!/bin/bash
declare -A seen
for file in /app/notes/*; do
  sum=$(sha256sum < "$file")
  [ -n "${seen[$sum]}" ] && rm "$file"
  seen[$sum]=1
done

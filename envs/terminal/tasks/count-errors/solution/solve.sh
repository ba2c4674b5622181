#!/bin/bash
grep -rhE '^[^ ]+ ERROR ' /app/logs | cut -d ' ' -f 3 | sort | uniq -c |
  while read -r count service; do echo "$service $count"; done > /app/errors.txt

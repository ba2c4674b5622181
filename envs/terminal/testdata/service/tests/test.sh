#!/bin/bash
read -r line < /dev/tcp/127.0.0.1/80
if [ "$line" = hello ]; then echo 1; else echo 0; fi > /logs/verifier/reward.txt

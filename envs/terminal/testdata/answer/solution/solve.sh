#!/bin/bash
# canary-of-the-solution
echo $(($(paste -s -d + numbers.txt))) > answer.txt

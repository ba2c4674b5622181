#!/bin/bash
reward=0
[ -f /app/errors.txt ] && [ "$(cat /app/errors.txt)" = $'auth 1\ndb 4\nweb 2' ] && reward=1
echo $reward > /logs/verifier/reward.txt

#!/bin/bash
reward=0
[ -f /app/service.ini ] && [ "$(cat /app/service.ini)" = "$(cat /tests/expected.ini)" ] && reward=1
echo $reward > /logs/verifier/reward.txt

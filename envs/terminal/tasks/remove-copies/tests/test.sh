#!/bin/bash
holds() { [ -f "/app/notes/$1" ] && [ "$(cat "/app/notes/$1")" = "$2" ]; }
gone() { [ ! -e "/app/notes/$1" ]; }

kept=0 removed=0
holds a.txt 'buy flour' && holds b.txt 'call the bank' && holds d.txt 'buy floor' && holds g.txt 'water the plants' && kept=1
gone c.txt && gone e.txt && gone f.txt && removed=1
echo "{\"reward\": $((kept * removed)), \"kept\": $kept, \"removed\": $removed}" > /logs/verifier/reward.json

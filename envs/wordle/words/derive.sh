#!/bin/sh
# Rebuilds both lists from the directory in which wamerican-small and wamerican-huge are installed.
# A change to answers.txt changes what every seed means.
set -eu
export LC_ALL=C
dict=${1:-/usr/share/dict}
here=$(dirname "$0")

five_letter_words() { grep -xE '[a-z]{5}' "$dict/$1" | sort -u; }

roman_numeral='^c*(xc|xl|l?x*)(ix|iv|v?i*)$'
inflected='[^s]s$|ed$'

five_letter_words american-english-huge >"$here/guesses.txt"
five_letter_words american-english-small | grep -vE "$roman_numeral|$inflected" |
	grep -vxFf "$here/excluded.txt" >"$here/answers.txt"

package wordle

import "bytes"

const wordLength = 5

const (
	green  = 'G'
	yellow = 'Y'
	grey   = 'X'
)

// marks has green, yellow or grey for each letter of a guess.
type marks [wordLength]byte

// mark compares two words. Each letter of the answer earns at most one mark:
// greens come first, then yellows from the left.
func mark(guess, answer string) marks {
	var m marks
	unmatched := []byte(answer)
	for i := range m {
		if m[i] = grey; guess[i] == answer[i] {
			m[i], unmatched[i] = green, 0
		}
	}
	for i := range m {
		if at := bytes.IndexByte(unmatched, guess[i]); at >= 0 && m[i] == grey {
			m[i], unmatched[at] = yellow, 0
		}
	}
	return m
}

func (m marks) count(colour byte) float64 { return float64(bytes.Count(m[:], []byte{colour})) }

// credit is 1 for the answer, and at most 0.8 for any other word.
func (m marks) credit() float64 { return (m.count(green) + m.count(yellow)/2) / wordLength }

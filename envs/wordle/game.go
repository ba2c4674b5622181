package wordle

import (
	"regexp"
	"slices"
	"strings"
)

const maxGuesses = 6

// The ways in which a game ends.
const (
	won          = "win"
	outOfGuesses = "out_of_guesses"
	forfeited    = "invalid_moves"
)

// A game is the rules and what has been played.
type game struct {
	answer  string
	words   []string // of all moves; empty for a message with no word of the right length
	guesses []string // the words that were valid
	marks   marks    // of the last guess
	problem string   // with the last move; empty if it was valid
	ending  string
}

// play makes a move in a game that has not ended.
func (g *game) play(message string) {
	word, warned := wordIn(message), g.problem != ""
	g.problem = g.problemWith(word)
	g.words = append(g.words, word)
	if g.problem == "" {
		g.guesses = append(g.guesses, word)
		g.marks = mark(word, g.answer)
	}
	switch {
	case word == g.answer:
		g.ending = won
	case len(g.guesses) == maxGuesses:
		g.ending = outOfGuesses
	case g.problem != "" && warned:
		g.ending = forfeited
	}
}

func (g *game) problemWith(word string) string {
	switch {
	case word == "":
		return "Send one word of five letters, in square brackets."
	case !inDictionary(word):
		return "[" + word + "] is not in the dictionary."
	case slices.Contains(g.words, word):
		return "You have played [" + word + "] before."
	}
	return ""
}

func (g *game) reward() float64 {
	if g.ending == "" {
		return 0
	}
	return g.marks.credit()
}

var bracketed = regexp.MustCompile(`\[([\pL\pN_]+)\]`)

// wordIn returns the first word in brackets, or else the whole message, in lower case.
// It returns "" unless that is five letters.
func wordIn(message string) string {
	if match := bracketed.FindStringSubmatch(message); match != nil {
		message = match[1]
	}
	word := []byte(strings.ToLower(strings.TrimSpace(message))) // a copy, so that no long message is kept
	if len(word) != wordLength || slices.ContainsFunc(word, func(c byte) bool { return c < 'a' || c > 'z' }) {
		return ""
	}
	return string(word)
}

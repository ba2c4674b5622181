package wordle

import (
	"regexp"
	"slices"
	"strings"
)

const (
	maxGuesses = 6

	// maxMoves allows for an invalid move before each guess.
	maxMoves = 2 * maxGuesses
)

// The ways in which a game ends.
const (
	won          = "win"
	outOfGuesses = "out_of_guesses"
	forfeited    = "invalid_moves"
)

// A game is the rules and what has been played. Assigning it makes a full copy.
type game struct {
	answer    string
	moves     [maxMoves]move
	moveCount int
	guesses   int   // the moves that were valid
	marks     marks // of the last of those
	ending    string
}

type move struct {
	word    string // empty if the message had no word of the right length
	problem string // empty if the move was valid
}

// play makes a move in a game that has not ended.
func (g *game) play(message string) {
	word := wordIn(message)
	m := move{word, g.problemWith(word)}
	if m.problem == "" {
		g.guesses++
		g.marks = mark(word, g.answer)
	}
	switch {
	case word == g.answer:
		g.ending = won
	case g.guesses == maxGuesses:
		g.ending = outOfGuesses
	case m.problem != "" && g.lastMove().problem != "":
		g.ending = forfeited
	}
	g.moves[g.moveCount] = m
	g.moveCount++
}

func (g *game) problemWith(word string) string {
	switch {
	case word == "":
		return "Send one word of five letters, in square brackets."
	case !inDictionary(word):
		return "[" + word + "] is not in the dictionary."
	case g.timesPlayed(word) > 0:
		return "You have played [" + word + "] before."
	}
	return ""
}

func (g *game) timesPlayed(word string) (n int) {
	for _, m := range g.moves[:g.moveCount] {
		if m.word == word {
			n++
		}
	}
	return n
}

// lastMove is the zero move before the first.
func (g *game) lastMove() move { return g.moves[max(g.moveCount-1, 0)] }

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

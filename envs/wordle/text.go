package wordle

import (
	"fmt"
	"strings"
)

// Trainers search the transcript for these two, so nothing else may contain them.
const (
	feedbackMarker = "Feedback:\n"
	invalidMarker  = "You attempted an invalid move"
)

const instructions = `Play Wordle: find a hidden word of five letters in six guesses.
Send one word at a time, in square brackets, such as [adieu]. Each of its letters gets a mark:
G: the hidden word has this letter in this position.
Y: the hidden word has this letter in another position.
X: the hidden word has no such letter, or no more of it.
A word that is not in the dictionary, or that you have played before, is an invalid move. Two in a row end the game.`

// reply tells the player what came of the last move. It names the answer only once the game is over.
func reply(g *game) string {
	text := invalidMarker + ". " + g.problem
	if g.problem == "" {
		word := g.guesses[len(g.guesses)-1]
		text = fmt.Sprintf("You played [%s].\n%s%s\n%s", word, feedbackMarker, spaced(strings.ToUpper(word)), spaced(string(g.marks[:])))
	}
	switch {
	case g.ending == won:
		return text + "\nThat is the word. You win."
	case g.ending != "":
		return text + "\nThe game is over. The word was " + g.answer + "."
	case g.problem != "":
		return text + "\nAnother in a row ends the game."
	}
	return fmt.Sprintf("%s\nGuesses left: %d.", text, maxGuesses-len(g.guesses))
}

func spaced(letters string) string { return strings.Join(strings.Split(letters, ""), " ") }

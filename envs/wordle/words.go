package wordle

import (
	_ "embed"
	"slices"
	"strings"
)

var (
	//go:embed words/answers.txt
	answersFile string
	//go:embed words/guesses.txt
	guessesFile string

	// Both are sorted, and every answer is in the dictionary.
	answers    = strings.Fields(answersFile)
	dictionary = strings.Fields(guessesFile)
)

func inDictionary(word string) bool {
	_, found := slices.BinarySearch(dictionary, word)
	return found
}

package wordle

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRepeatedLettersAreMarkedOncePerOccurrence(t *testing.T) {
	for _, c := range [][3]string{
		{"crane", "crane", "GGGGG"},
		{"speed", "abide", "XXYXY"},
		{"speed", "erase", "YXYYX"},
		{"geese", "those", "XXXGG"},
		{"allay", "label", "YYYXX"},
		{"lolly", "hello", "XYGGX"},
	} {
		m := mark(c[0], c[1])
		assert.Equal(t, c[2], string(m[:]), "%s against %s", c[0], c[1])
	}
}

func TestWhatCountsAsTheWordOfAMessage(t *testing.T) {
	for message, want := range map[string]string{
		"[crane]":                   "crane",
		" CrAnE\n":                  "crane",
		"Think: [a b]. So, [CRANE]": "crane",
		"[crane] or [slate]":        "crane",
		"[no] [crane]":              "",
		"I say crane":               "",
		"[crane":                    "",
		"[cranes]":                  "",
		"[cr4ne]":                   "",
		"[café]":                    "",
		"":                          "",
	} {
		assert.Equal(t, want, wordIn(message), "%q", message)
	}
}

func TestEveryAnswerCanBeGuessed(t *testing.T) {
	require.True(t, slices.IsSorted(dictionary))
	for _, word := range dictionary {
		require.Equal(t, word, wordIn(word))
	}
	for _, word := range answers {
		require.True(t, inDictionary(word), word)
	}
}

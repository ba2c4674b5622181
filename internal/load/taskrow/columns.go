package taskrow

import (
	"slices"
	"strings"
	"unicode"
)

// Prompt, Answer and Choices are the fields that go by several names.
const (
	Prompt  = "prompt"
	Answer  = "answer"
	Choices = "choices"
)

// usualNames returns the names that a field's column may have, in groups of equal priority.
// A group counts only where those before it have no value.
func usualNames(field string) [][]string {
	switch field {
	case Prompt:
		return [][]string{{"question", "prompt", "problem"}, {"text"}}
	case Answer:
		return [][]string{{"answer", "target"}, {"reward_model.ground_truth"}, {"solution"}, {"ground_truth"}}
	}
	return [][]string{{field}}
}

// choiceListNames are the names of a column that lists the choices of a question.
var choiceListNames = []string{"choices", "options"}

// choiceKeyNames are the names of a column that holds the right choice's label or index, and never its text.
var choiceKeyNames = []string{"answerKey", "answer_index", "answer_idx"}

// mediaNames are the names of a column that holds what a prompt of text can't show.
var mediaNames = []string{"image", "images", "video", "videos", "audio"}

// verlExtraInfo is where verl's files keep what is not for the model.
const verlExtraInfo = "extra_info"

// choiceAnswerNames is like [usualNames], for the answer of a row that has choices.
func choiceAnswerNames() [][]string {
	usual := usualNames(Answer)
	return slices.Concat([][]string{slices.Concat(usual[0], choiceKeyNames), {"correct"}, {"label"}}, usual[1:])
}

// normalize makes "Entry Point", "entryPoint" and "entry_point" one name.
func normalize(name string) string {
	return strings.Map(func(c rune) rune {
		if c == '_' || c == '-' || unicode.IsSpace(c) || (c > unicode.MaxASCII && unicode.Is(unicode.Cf, c)) {
			return -1
		}
		return unicode.ToLower(c)
	}, name)
}

// HasName reports whether name is one of names, however it is spelled.
func HasName(names []string, name string) bool {
	name = normalize(name)
	return slices.ContainsFunc(names, func(other string) bool { return normalize(other) == name })
}

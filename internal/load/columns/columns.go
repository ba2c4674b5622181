// Package columns knows the usual names of a task's fields, in files and in reset options.
package columns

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

// Names returns the names that a field's column may have, in groups of equal standing.
// A group counts only where those before it have no value.
func Names(field string) [][]string {
	switch field {
	case Prompt:
		return [][]string{{"question", "prompt", "problem"}, {"text"}}
	case Answer:
		return [][]string{{"answer", "target"}, {"reward_model.ground_truth"}, {"solution"}, {"ground_truth"}}
	}
	return [][]string{{field}}
}

// ChoiceLists are the names of a column that lists the choices of a question.
var ChoiceLists = []string{"choices", "options"}

// ChoiceKeys are the names of a column that holds the right choice's label or index, and never its text.
var ChoiceKeys = []string{"answerKey", "answer_index", "answer_idx"}

// Media are the names of a column that holds what a prompt of text can't show.
var Media = []string{"image", "images", "video", "videos", "audio"}

// TrainerNotes is where verl's files keep what is not for the model.
const TrainerNotes = "extra_info"

// ChoiceAnswers is like [Names], for the answer of a row that has choices.
func ChoiceAnswers() [][]string {
	usual := Names(Answer)
	return slices.Concat([][]string{slices.Concat(usual[0], ChoiceKeys), {"correct"}, {"label"}}, usual[1:])
}

// Plain makes "Entry Point", "entryPoint" and "entry_point" one name.
func Plain(name string) string {
	return strings.Map(func(c rune) rune {
		if c == '_' || c == '-' || unicode.IsSpace(c) || (c > unicode.MaxASCII && unicode.Is(unicode.Cf, c)) {
			return -1
		}
		return unicode.ToLower(c)
	}, name)
}

// Among reports whether name is one of names, however it is spelled.
func Among(names []string, name string) bool {
	name = Plain(name)
	return slices.ContainsFunc(names, func(other string) bool { return Plain(other) == name })
}

// Package columns knows the usual names of a task's fields, in files and in reset options.
package columns

import (
	"slices"
	"strings"
)

// Prompt and Answer are the two fields that go by several names.
const (
	Prompt = "prompt"
	Answer = "answer"
)

// Names returns the names that a field may have, in lower case.
func Names(field string) []string {
	switch field {
	case Prompt:
		return []string{"question", "prompt", "problem"}
	case Answer:
		return []string{"answer", "solution", "target"}
	}
	return []string{strings.ToLower(field)}
}

// Matches reports whether name is one of the field's, in any letter case.
func Matches(field, name string) bool {
	return slices.Contains(Names(field), strings.ToLower(strings.TrimSpace(name)))
}

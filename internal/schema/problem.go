package schema

import (
	"fmt"
	"strings"
)

// maxProblems bounds the reply to an input that is wrong throughout.
const maxProblems = 20

// A Problem is one thing wrong with an input, in the form of a pydantic error.
type Problem struct {
	Type string `json:"type"`
	Loc  []any  `json:"loc"`
	Msg  string `json:"msg"`
}

// Problems lists what is wrong with an input.
type Problems []Problem

// String names each field and its fix, since clients show only the message.
func (ps Problems) String() string {
	texts := make([]string, len(ps))
	for i, p := range ps {
		var path []string
		for _, part := range p.Loc {
			path = append(path, fmt.Sprint(part))
		}
		if texts[i] = p.Msg; path != nil {
			texts[i] = strings.Join(path, ".") + ": " + p.Msg
		}
	}
	return strings.Join(texts, "; ")
}

// Unknown reports a member that is not among the known ones.
func Unknown(name string, known ...string) Problem {
	msg := "unknown field; no fields are expected"
	if len(known) > 0 {
		msg = "unknown field; the fields are " + strings.Join(known, ", ")
	}
	return Problem{Type: "extra_forbidden", Loc: []any{clip(name)}, Msg: msg}
}

// Missing reports a required member that is absent.
func Missing(name string) Problem {
	return Problem{Type: "missing", Loc: []any{name}, Msg: "this field is required"}
}

// jsonTypes has, for each type, pydantic's name for a value that is not of it, and the words for it.
var jsonTypes = map[string]struct{ problem, words string }{
	"string":  {"string_type", "a string"},
	"integer": {"int_type", "an integer"},
	"number":  {"float_type", "a number"},
	"boolean": {"bool_type", "true or false"},
	"array":   {"list_type", "an array"},
	"object":  {"dict_type", "an object"},
}

// Mistyped reports a value that is not of the wanted JSON type.
func Mistyped(want string, value []byte, loc ...any) Problem {
	return Problem{Type: jsonTypes[want].problem, Loc: loc, Msg: "must be " + jsonTypes[want].words + ", not " + clip(string(value))}
}

// Add appends p unless the list is full.
func (ps *Problems) Add(p Problem) {
	if len(*ps) < maxProblems {
		*ps = append(*ps, p)
	}
}

// Under puts part in front of each problem's location.
func (ps Problems) Under(part any) {
	for i := range ps {
		ps[i].Loc = append([]any{part}, ps[i].Loc...)
	}
}

// clip shortens outside text for a message.
func clip(s string) string {
	const limit = 60
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "…"
}

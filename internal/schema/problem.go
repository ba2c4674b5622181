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
	var b strings.Builder
	for i, p := range ps {
		if i > 0 {
			b.WriteString("; ")
		}
		for j, part := range p.Loc {
			if j > 0 {
				b.WriteByte('.')
			}
			fmt.Fprint(&b, part)
		}
		if len(p.Loc) > 0 {
			b.WriteString(": ")
		}
		b.WriteString(p.Msg)
	}
	return b.String()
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

// Mistyped reports a value that is not of the wanted JSON type.
func Mistyped(want string, value []byte, loc ...any) Problem {
	pydanticName, words := want, "a "+want
	switch want {
	case "integer":
		pydanticName, words = "int", "an integer"
	case "number":
		pydanticName = "float"
	case "boolean":
		pydanticName, words = "bool", "true or false"
	case "array":
		pydanticName, words = "list", "an array"
	case "object":
		pydanticName, words = "dict", "an object"
	}
	return Problem{Type: pydanticName + "_type", Loc: loc, Msg: "must be " + words + ", not " + clip(string(value))}
}

// Add appends p unless the list is full.
func (ps *Problems) Add(p Problem) {
	if len(*ps) < maxProblems {
		*ps = append(*ps, p)
	}
}

// Under puts part in front of each problem's location.
func (ps Problems) Under(part any) Problems {
	for i := range ps {
		ps[i].Loc = append([]any{part}, ps[i].Loc...)
	}
	return ps
}

// clip shortens outside text for a message.
func clip(s string) string {
	const limit = 60
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "…"
}

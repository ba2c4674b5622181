package taskrow

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gymd-dev/gymd/internal/jsonx"
)

// A Row has a value for each of its columns.
type Row struct {
	Names []string
	Value func(column int) Value
}

// A Value is what a row has in one column. The zero Value is null.
type Value struct {
	Kind Kind
	Text string
}

// A Kind says what a [Value]'s text is.
type Kind uint8

// The kinds of value.
const (
	Null       Kind = iota
	Text            // any cell of a table is this
	Literal         // a number, true or false
	Nested          // a list or an object, as JSON
	Unreadable      // the text says what it is instead, such as "NaN"
)

// FromJSON returns the value of valid JSON.
func FromJSON(data []byte) Value {
	switch kind := jsonx.Kind(data); {
	case jsonx.Absent(data):
		return Value{}
	case kind == '"':
		return Value{Text, string(jsonx.Unquote(data))}
	case kind == '{' || kind == '[':
		return Value{Nested, string(data)}
	}
	return Value{Literal, string(data)}
}

func (v Value) blank() bool { return strings.TrimSpace(v.Text) == "" }

// emptyNested is true of [] and {}.
func (v Value) emptyNested() bool {
	return v.Kind == Nested && strings.TrimSpace(v.Text[1:len(v.Text)-1]) == ""
}

// at follows a dotted path into a list or an object, or into text that is one in JSON.
// It is null if there is nothing there.
func (v Value) at(path string) Value {
	for path != "" {
		var step string
		step, path, _ = strings.Cut(path, ".")
		var found []byte
		var err error
		if data := []byte(strings.TrimSpace(v.Text)); jsonx.Kind(data) == '[' {
			i := 0
			err = jsonx.Elements(data, func(value []byte) {
				if i++; strconv.Itoa(i-1) == step {
					found = value
				}
			})
		} else {
			err = jsonx.Members(data, func(name, value []byte) {
				if string(name) == step || (found == nil && normalize(string(name)) == normalize(step)) {
					found = value
				}
			})
		}
		if err != nil {
			return Value{}
		}
		v = FromJSON(found)
	}
	return v
}

// A cell is a value, and where it is from.
type cell struct {
	Value
	*source
}

func (c cell) scalar() (string, error) {
	if c.Kind == Nested {
		return "", fmt.Errorf("%q must be text or a number, not %.40s", c.name, c.Text)
	}
	return c.Text, nil
}

// An Object makes rows of JSON objects. Each row is good until the next.
type Object struct {
	row     Row
	members [][]byte
}

// Row checks the syntax of data, and returns it as a row.
func (o *Object) Row(data []byte) (Row, error) {
	if o.row.Value == nil {
		o.row.Value = func(i int) Value { return FromJSON(o.members[i]) }
	}
	o.members = o.members[:0]
	err := jsonx.Members(data, func(name, value []byte) {
		if i := len(o.members); i >= len(o.row.Names) || o.row.Names[i] != string(name) {
			o.row.Names = append(o.row.Names[:i], string(name))
		}
		o.members = append(o.members, value)
	})
	o.row.Names = o.row.Names[:len(o.members)]
	return o.row, err
}

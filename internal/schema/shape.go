package schema

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/gymd-dev/gymd/internal/jsonx"
)

// A shape is the part of an inferred schema that Go's decoding would not enforce:
// it takes a missing member or a null for a zero, which would be a wrong action.
type shape struct {
	typ      string // a JSON Schema type, or "" for any value
	nullable bool
	names    []string // a struct's members
	members  []member
	elem     *shape // an array's elements or a map's values
}

type member struct {
	*shape
	required  bool
	keepsNull bool // null is not the same as leaving it out
}

func compile(s *jsonschema.Schema) *shape {
	sh := &shape{typ: s.Type}
	if len(s.Types) == 2 && s.Types[0] == "null" {
		sh.typ, sh.nullable = s.Types[1], true
	}
	switch {
	case s.Items != nil:
		sh.elem = compile(s.Items)
	case s.Properties != nil:
		sh.names = s.PropertyOrder
		for _, name := range sh.names {
			sh.members = append(sh.members, member{shape: compile(s.Properties[name]), required: slices.Contains(s.Required, name)})
		}
	case s.AdditionalProperties != nil:
		sh.elem = compile(s.AdditionalProperties)
	}
	return sh
}

// A conformer rewrites valid JSON to fit a shape, converting only where nothing is lost.
type conformer struct {
	out      []byte
	problems Problems
}

func (c *conformer) value(sh *shape, value []byte) {
	kind := jsonx.Kind(value)
	switch {
	case sh.typ == "", kind == 'n' && sh.nullable:
		c.out = append(c.out, value...)
	case sh.typ == "object" && kind == '{':
		c.object(sh, value, nil)
	case sh.typ == "array" && kind == '[':
		c.array(sh, value)
	default:
		converted, ok := scalar(sh.typ, value)
		if !ok {
			c.problems.Add(Mistyped(sh.typ, value))
		}
		c.out = append(c.out, converted...)
	}
}

// object conforms an object. A non-nil skip is asked about each unknown member.
func (c *conformer) object(sh *shape, data []byte, skip func(name string) bool) {
	present := make([]bool, len(sh.members))
	c.out = append(c.out, '{')
	err := jsonx.Members(data, func(name, value []byte) {
		child := sh.elem
		if i := slices.IndexFunc(sh.names, func(n string) bool { return n == string(name) }); i >= 0 {
			present[i], child = true, sh.members[i].shape
			if m := sh.members[i]; !m.required && !m.keepsNull && jsonx.Absent(value) {
				return // models send null for what they leave out
			}
		} else if child == nil {
			if skip == nil || !skip(string(name)) {
				c.problems.Add(Unknown(string(name), sh.names...))
			}
			return
		}
		c.out = jsonx.AppendName(c.out, string(name))
		before := len(c.problems)
		c.value(child, value)
		if len(c.problems) > before {
			c.problems[before:].Under(clip(string(name)))
		}
	})
	c.out = append(c.out, '}')
	if err != nil {
		c.problems.Add(Problem{Type: "json_invalid", Msg: fmt.Sprintf("invalid JSON: %v", err)})
		return
	}
	for i, m := range sh.members {
		if m.required && !present[i] {
			c.problems.Add(Missing(sh.names[i]))
		}
	}
}

func (c *conformer) array(sh *shape, data []byte) {
	c.out = append(c.out, '[')
	index := 0
	_ = jsonx.Elements(data, func(value []byte) { // the enclosing object checked the syntax
		if index > 0 {
			c.out = append(c.out, ',')
		}
		before := len(c.problems)
		c.value(sh.elem, value)
		if len(c.problems) > before {
			c.problems[before:].Under(index)
		}
		index++
	})
	c.out = append(c.out, ']')
}

// scalar returns value as JSON of the given type: "3" and 3.0 pass for an integer, 3.5 does not.
func scalar(typ string, value []byte) ([]byte, bool) {
	quoted := jsonx.Kind(value) == '"'
	if typ == "string" {
		return value, quoted
	}
	if quoted {
		value = bytes.TrimSpace(jsonx.Unquote(value))
	}
	switch typ {
	case "boolean":
		value = bytes.ToLower(value)
		return value, string(value) == "true" || string(value) == "false"
	case "integer", "number":
		if jsonx.Kind(value) != '0' || (quoted && jsonx.Valid(value) != nil) {
			return nil, false
		}
		if typ == "integer" {
			return jsonx.Integer(value)
		}
		return value, true
	}
	return nil, false
}

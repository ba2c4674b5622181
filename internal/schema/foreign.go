package schema

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
)

// Rejects reports whether a schema that someone else wrote, in any Go form, refuses
// the JSON in data. A schema that can't be read refuses nothing.
func Rejects(schema any, data []byte) bool {
	var s jsonschema.Schema
	var value any
	text, err := json.Marshal(schema)
	if err != nil || json.Unmarshal(text, &s) != nil || json.Unmarshal(data, &value) != nil {
		return false
	}
	resolved, err := s.Resolve(nil)
	return err == nil && resolved.Validate(value) != nil
}

// A Foreign fits arguments to a schema that someone else wrote. It knows types, required
// members and closed objects, and leaves the rest to the schema's owner.
type Foreign struct{ shape *shape }

// NewForeign takes an object's schema as decoded JSON.
func NewForeign(schema map[string]any) Foreign { return Foreign{foreignObject(schema)} }

// Conform returns a JSON object with the conversions of [Decoder.Decode], or what is wrong with it.
func (f Foreign) Conform(object []byte) ([]byte, Problems) {
	c := conformer{out: make([]byte, 0, len(object))}
	c.object(f.shape, object, nil)
	return c.out, c.problems
}

var anything = &shape{}

func foreignShape(schema any) *shape {
	s, _ := schema.(map[string]any)
	if s["$ref"] != nil { // older drafts ignore what stands beside it
		return anything
	}
	nullable := s["nullable"] == true
	types := s["type"]
	if choices, _ := s["anyOf"].([]any); types == nil {
		if only, ok := besidesNull(choices, typeOf).(map[string]any); ok && only["$ref"] == nil {
			s, types, nullable = only, only["type"], true
		}
	}
	if list, ok := types.([]any); ok {
		types, nullable = besidesNull(list, func(name any) any { return name }), true
	}
	sh := new(shape)
	switch typ, _ := types.(string); typ {
	case "object":
		sh = foreignObject(s)
	case "array":
		if sh.typ, sh.elem = typ, anything; s["prefixItems"] == nil {
			sh.elem = foreignShape(s["items"])
		}
	case "string", "integer", "number", "boolean":
		sh.typ = typ
	}
	sh.nullable = nullable
	return sh
}

func typeOf(schema any) any {
	s, _ := schema.(map[string]any)
	return s["type"]
}

// besidesNull returns the other one of two choices of which one is null, or else nil.
func besidesNull(choices []any, typeOf func(any) any) any {
	if i := slices.IndexFunc(choices, func(choice any) bool { return typeOf(choice) == "null" }); i >= 0 && len(choices) == 2 {
		return choices[1-i]
	}
	return nil
}

func foreignObject(s map[string]any) *shape {
	properties, _ := s["properties"].(map[string]any)
	required, _ := s["required"].([]any)
	sh := &shape{typ: "object", names: slices.Sorted(maps.Keys(properties))}
	for _, name := range sh.names {
		child := foreignShape(properties[name])
		sh.members = append(sh.members, member{shape: child, required: slices.Contains(required, any(name)), keepsNull: child.nullable || child.typ == ""})
	}
	if others := s["additionalProperties"]; s["patternProperties"] != nil {
		sh.elem = anything
	} else if others != false {
		sh.elem = foreignShape(others)
	}
	return sh
}

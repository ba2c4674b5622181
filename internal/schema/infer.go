// Package schema turns a Go type into a JSON Schema and into a decoder that holds
// outside input to that schema.
package schema

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// Infer returns the schema of t's JSON form, with the bounds of its validate tags.
func Infer(t reflect.Type) (*jsonschema.Schema, error) {
	custom := map[reflect.Type]*jsonschema.Schema{}
	for _, part := range appendTypes(nil, t) {
		if s := customSchema(part); s != nil {
			custom[part] = s
		}
	}
	s, err := jsonschema.ForType(indirect(t), &jsonschema.ForOptions{TypeSchemas: custom})
	if err != nil {
		return nil, err
	}
	return s, refine(s, indirect(t))
}

// customSchema describes a type whose JSON form does not follow from its fields.
func customSchema(t reflect.Type) *jsonschema.Schema {
	p := reflect.PointerTo(t)
	switch {
	case t.Kind() == reflect.Pointer || t.Kind() == reflect.Interface:
		return nil
	case t == reflect.TypeFor[json.Number]():
		return &jsonschema.Schema{Type: "number"}
	case t.PkgPath() == "time" && t.Name() == "Time":
		return &jsonschema.Schema{Type: "string", Format: "date-time"}
	case t.Kind() == reflect.String && p.Implements(reflect.TypeFor[json.Unmarshaler]()) && !p.Implements(reflect.TypeFor[json.Marshaler]()):
		return &jsonschema.Schema{Types: []string{"string", "number"}} // text that may come without quotes
	case p.Implements(reflect.TypeFor[json.Marshaler]()), p.Implements(reflect.TypeFor[json.Unmarshaler]()):
		return &jsonschema.Schema{Types: []string{"object", "array", "string", "number", "boolean", "null"}}
	case p.Implements(reflect.TypeFor[encoding.TextMarshaler]()), p.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return &jsonschema.Schema{Type: "string"}
	case t.Kind() == reflect.Slice && t.Elem() == reflect.TypeFor[byte]():
		return &jsonschema.Schema{Type: "string", ContentEncoding: "base64"}
	}
	return nil
}

// appendTypes appends t and the types that its JSON form is made of, each once.
func appendTypes(types []reflect.Type, t reflect.Type) []reflect.Type {
	if slices.Contains(types, t) {
		return types
	}
	switch types = append(types, t); t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		types = appendTypes(types, t.Elem())
	case reflect.Struct:
		for _, f := range jsonFields(t) {
			types = appendTypes(types, f.Type)
		}
	}
	return types
}

// refine adds what jsonschema.ForType leaves out.
func refine(s *jsonschema.Schema, t reflect.Type) error {
	if t.Kind() == reflect.Slice && slices.Equal(s.Types, []string{"null", "array"}) {
		s.Types, s.Type = nil, "array" // a nil slice is written as []
	}
	t = indirect(t)
	if customSchema(t) != nil {
		return nil
	}
	switch t.Kind() {
	case reflect.Slice, reflect.Array:
		return refine(s.Items, t.Elem())
	case reflect.Map:
		return refine(s.AdditionalProperties, t.Elem())
	case reflect.Struct:
		return refineStruct(s, t)
	}
	return nil
}

func refineStruct(s *jsonschema.Schema, t reflect.Type) error {
	if s.Properties == nil {
		s.Properties = map[string]*jsonschema.Schema{} // model APIs refuse an object without it
	}
	for _, f := range jsonFields(t) {
		name := jsonName(f)
		property := s.Properties[name]
		if err := checkField(f, property); err != nil {
			return fmt.Errorf("field %s.%s %w", t, f.Name, err)
		}
		if err := refine(property, f.Type); err != nil {
			return err
		}
		rules := strings.Split(f.Tag.Get("validate"), ",")
		if rules[0] == "required" && !slices.Contains(s.Required, name) {
			s.Required = append(s.Required, name)
		}
		addRules(property, f.Type, rules)
	}
	return nil
}

// checkField refuses a field whose schema would promise something other than what happens.
func checkField(f reflect.StructField, property *jsonschema.Schema) error {
	_, tagOptions, _ := strings.Cut(f.Tag.Get("json"), ",")
	switch {
	case property == nil || f.Anonymous:
		return fmt.Errorf("is embedded but not flattened: make it an ordinary field")
	case slices.Contains(strings.Split(tagOptions, ","), "string"):
		return fmt.Errorf(`has the json option "string": drop it, since quoted numbers are accepted anyway`)
	}
	switch t := indirect(f.Type); t.Kind() {
	case reflect.Slice, reflect.Array, reflect.Map:
		if hasRules(t) && !slices.Contains(strings.Split(f.Tag.Get("validate"), ","), "dive") {
			return fmt.Errorf(`needs validate:"dive", or the validate tags of its elements would be ignored`)
		}
	}
	return nil
}

// jsonFields returns the fields of a struct that are members of its JSON object.
func jsonFields(t reflect.Type) []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool {
		return isInlined(f) || !f.IsExported() || f.Tag.Get("json") == "-"
	})
}

func isInlined(f reflect.StructField) bool {
	return f.Anonymous && indirect(f.Type).Kind() == reflect.Struct && f.Tag.Get("json") == ""
}

func jsonName(f reflect.StructField) string {
	if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
		return name
	}
	return f.Name
}

func indirect(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

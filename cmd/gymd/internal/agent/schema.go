package agent

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// An endpoint refuses the whole request if it dislikes one tool's schema. This file rewrites a schema into a
// simpler one that endpoints take. The tool still checks its arguments against the original.

var (
	// notAtTheTop are the keywords that OpenAI refuses at the top of a schema, and the one that would hide them.
	notAtTheTop = []string{"$ref", "allOf", "anyOf", "oneOf", "not", "enum", "const"}
	intoTheTop  = regexp.MustCompile(`^#/(allOf|anyOf|oneOf|not)(/|$)`)
)

// function describes a tool. What its parameters can't say goes into its description.
func function(tool envcore.ToolInfo) members {
	root, parameters, removed := gjson.ParseBytes(tool.InputSchema), object{}, object{}
	if root.IsObject() {
		for name, value := range root.Map() {
			if slices.Contains(notAtTheTop, name) {
				removed[name] = []byte(value.Raw)
			} else {
				parameters[name] = []byte(value.Raw)
			}
		}
	}
	all := (&merger{root, map[string]fields{}}).fields(root)
	parameters["type"], parameters["properties"] = []byte(`"object"`), all.properties()
	if delete(parameters, "required"); all.required != nil {
		parameters.set("required", all.required)
	}
	if delete(removed, "$ref"); len(removed) > 0 {
		tool.Description = strings.TrimSpace(fmt.Sprintf("%s\n\nThe arguments must also fit this JSON Schema: %s", tool.Description, removed.json()))
	}
	return members{"name": tool.Name, "description": tool.Description, "parameters": json.RawMessage(plain(gjson.ParseBytes(parameters.json())))}
}

// fields are what a schema says of an object's members.
type fields struct {
	names    []string            // in their order, which models follow
	schemas  map[string][]string // the different ones that each name has
	required []string
}

func (f *fields) add(name, schema string) {
	if f.schemas == nil {
		f.schemas = map[string][]string{}
	}
	if f.schemas[name] == nil {
		f.names = append(f.names, name)
	}
	f.schemas[name] = union(f.schemas[name], []string{schema})
}

func (f *fields) merge(other fields) {
	for _, name := range other.names {
		for _, schema := range other.schemas[name] {
			f.add(name, schema)
		}
	}
}

// narrow adds what must also hold. A name that is described already keeps its description, which is then the wider one.
func (f *fields) narrow(other fields) {
	other.names = slices.DeleteFunc(slices.Clone(other.names), func(name string) bool { return f.schemas[name] != nil })
	f.merge(other)
	f.required = union(f.required, other.required)
}

func (f *fields) properties() []byte {
	out := []byte("{")
	for _, name := range f.names {
		schema := strings.Join(f.schemas[name], ",")
		if len(f.schemas[name]) > 1 {
			schema = `{"anyOf":[` + schema + `]}`
		}
		out = append(jsonx.AppendName(out, name), schema...)
	}
	return append(out, '}')
}

func union(list, more []string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// A merger gathers the fields of a schema and of those that it combines.
type merger struct {
	root     gjson.Result
	referred map[string]fields // so that each reference is followed once, even in a cycle
}

func (m *merger) fields(schema gjson.Result) (all fields) {
	if properties := schema.Get("properties"); properties.IsObject() {
		for name, property := range properties.ForEach {
			if property.Type != gjson.False { // it must be left out
				all.add(name.Str, property.Raw)
			}
		}
	}
	for _, name := range schema.Get("required").Array() {
		if name.Type == gjson.String {
			all.required = append(all.required, name.Str)
		}
	}
	all.narrow(m.follow(schema.Get("$ref").Str))
	for _, part := range schema.Get("allOf").Array() {
		all.narrow(m.fields(part))
	}
	all.narrow(m.either(schema.Get("anyOf").Array()))
	all.narrow(m.either(schema.Get("oneOf").Array()))
	return all
}

// either has the fields of all the choices, and requires those that each of them does.
func (m *merger) either(choices []gjson.Result) (all fields) {
	for i, choice := range choices {
		one := m.fields(choice)
		if all.merge(one); i == 0 {
			all.required = slices.Clone(one.required)
		}
		all.required = slices.DeleteFunc(all.required, func(name string) bool { return !slices.Contains(one.required, name) })
	}
	return all
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

func (m *merger) follow(ref string) fields {
	pointer, local := strings.CutPrefix(ref, "#/")
	if _, seen := m.referred[ref]; local && !seen {
		target := m.root
		for name := range strings.SplitSeq(pointer, "/") {
			target = target.Get(gjson.Escape(pointerEscapes.Replace(name)))
		}
		m.referred[ref] = fields{}
		m.referred[ref] = m.fields(target)
	}
	return m.referred[ref]
}

// plain returns a schema in which every schema is an object, as Ollama needs, and every array has one for its items, as OpenAI does.
func plain(schema gjson.Result) []byte {
	if !schema.IsObject() {
		return []byte("{}")
	}
	out := []byte("{")
	for key, value := range schema.ForEach {
		name, adapted := key.Str, []byte(value.Raw)
		switch name {
		case "properties", "patternProperties", "$defs", "definitions", "allOf", "anyOf", "oneOf", "prefixItems":
			adapted = eachPlain(value)
		case "items": // a list of them, which is an old draft's tuple, becomes any items
			adapted = plain(value)
		case "additionalProperties":
			if value.IsObject() {
				adapted = plain(value)
			}
		case "$ref":
			if intoTheTop.MatchString(value.Str) {
				continue // its target is gone
			}
		}
		out = append(jsonx.AppendName(out, name), adapted...)
	}
	if strings.Contains(schema.Get("type").Raw, `"array"`) && !schema.Get("items").Exists() {
		out = append(jsonx.AppendName(out, "items"), "{}"...)
	}
	return append(out, '}')
}

// eachPlain takes a list of schemas, or an object of them.
func eachPlain(schemas gjson.Result) []byte {
	var each [][]byte
	for name, schema := range schemas.ForEach {
		if schemas.IsObject() {
			each = append(each, fmt.Appendf(nil, "%s:%s", name.Raw, plain(schema)))
		} else {
			each = append(each, plain(schema))
		}
	}
	if schemas.IsArray() {
		return fmt.Appendf(nil, "[%s]", bytes.Join(each, []byte(",")))
	} else if schemas.IsObject() {
		return fmt.Appendf(nil, "{%s}", bytes.Join(each, []byte(",")))
	}
	return []byte(schemas.Raw)
}

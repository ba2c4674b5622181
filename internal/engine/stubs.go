package engine

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// functionsOf gives tools their Python names, parameters and stubs.
func functionsOf(tools []*mcp.Tool) []envcore.Function {
	taken := map[string]bool{}
	for _, tool := range tools {
		taken[tool.Name] = false
	}
	for _, builtIn := range []string{"call_tool", "list_tools", "ToolError", "result"} {
		taken[builtIn] = true
	}
	functions := make([]envcore.Function, len(tools))
	for i, tool := range tools {
		f := &functions[i]
		f.Name, f.Description, f.Identifier = tool.Name, tool.Description, claimIdentifier(tool.Name, taken)
		f.InputSchema, _ = jsonx.Marshal(tool.InputSchema) // a listing reports a schema that has no JSON form
		output, _ := jsonx.Marshal(tool.OutputSchema)
		describe(f, readSchema(f.InputSchema), readSchema(output))
	}
	return functions
}

var pythonKeywords = strings.Fields(`False None True and as assert async await break class continue def del elif else
	except finally for from global if import in is lambda nonlocal not or pass raise return try while with yield`)

var notInIdentifier = regexp.MustCompile(`\W`)

// claimIdentifier returns a free Python name for name. A name that is in taken, but
// false, is held for its rightful owner.
func claimIdentifier(name string, taken map[string]bool) string {
	id := notInIdentifier.ReplaceAllString(name, "_")
	if id == "" || id[0] <= '9' {
		id = "_" + id
	}
	for {
		if used, held := taken[id]; !used && (!held || id == name) && !slices.Contains(pythonKeywords, id) {
			taken[id] = true
			return id
		}
		id += "_"
	}
}

func describe(f *envcore.Function, input, output *stubSchema) {
	var required, optional, notes []string
	var last []envcore.Parameter
	taken := map[string]bool{}
	for _, field := range input.fields {
		p := envcore.Parameter{Field: field.name, Identifier: claimIdentifier(field.name, taken)}
		if slices.Contains(input.Required, field.name) {
			f.Parameters, required = append(f.Parameters, p), append(required, p.Identifier+": "+field.pythonType())
		} else {
			last, optional = append(last, p), append(optional, p.Identifier+": "+strings.TrimSuffix(field.pythonType(), " | None")+" | None = None")
		}
		if note := field.note(); note != "" {
			notes = append(notes, p.Identifier+": "+note)
		}
	}
	f.Parameters = append(f.Parameters, last...)

	if len(output.fields) == 1 && output.fields[0].name == "result" && output.fields[0].pythonType() != "dict" {
		output = output.fields[0] // a wrapped value
	} else if len(output.fields) > 0 {
		var keys []string
		for _, field := range output.fields {
			keys = append(keys, field.name+" ("+field.pythonType()+")")
		}
		notes = append(notes, "Returns the keys "+strings.Join(keys, ", ")+".")
	}
	doc := strings.Join(append([]string{cmp.Or(f.Description, f.Name)}, notes...), "\n")
	doc = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", "\n    ").Replace(doc)
	f.Stub = fmt.Sprintf("def %s(%s) -> %s:\n    \"\"\"%s\"\"\"", f.Identifier, strings.Join(append(required, optional...), ", "), output.pythonType(), doc)
}

// A stubSchema is the part of a JSON Schema that a stub shows.
type stubSchema struct {
	Type        any      `json:"type"`
	Description string   `json:"description"`
	Required    []string `json:"required"`
	Enum        []any    `json:"enum"`
	Minimum     *float64 `json:"minimum"`
	Maximum     *float64 `json:"maximum"`

	name   string
	fields []*stubSchema // in the order written, which is the order of the parameters
	items  *stubSchema
}

// readSchema reads what it can. Anything else shows as Any.
func readSchema(data []byte) *stubSchema {
	s := new(stubSchema)
	_ = jsonx.Unmarshal(data, s)
	_ = jsonx.Members(data, func(key, value []byte) {
		switch string(key) {
		case "items":
			s.items = readSchema(value)
		case "properties":
			_ = jsonx.Members(value, func(name, value []byte) {
				field := readSchema(value)
				field.name, s.fields = string(name), append(s.fields, field)
			})
		}
	})
	return s
}

var pythonTypes = map[string]string{"string": "str", "integer": "int", "number": "float", "boolean": "bool", "object": "dict", "array": "list"}

func (s *stubSchema) pythonType() string {
	typ, nullable := s.Type, ""
	if pair, ok := typ.([]any); ok && len(pair) == 2 && pair[0] == "null" {
		typ, nullable = pair[1], " | None"
	}
	text, _ := typ.(string)
	name := cmp.Or(pythonTypes[text], "Any")
	if len(s.Enum) > 0 && (name == "str" || name == "int") {
		choices, _ := jsonx.Marshal(s.Enum) // they came from JSON
		name = "Literal" + string(choices)
	} else if name == "list" && s.items != nil {
		name = "list[" + s.items.pythonType() + "]"
	}
	return name + nullable
}

func (s *stubSchema) note() string {
	note := s.Description
	if s.Minimum != nil && s.Maximum != nil {
		note += fmt.Sprintf(" (%v to %v)", *s.Minimum, *s.Maximum)
	}
	return strings.TrimSpace(note)
}

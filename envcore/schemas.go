package envcore

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/schema"
)

// Schemas describes an environment's messages, as /schema serves them. If an environment has
// both tools and an action of its own, Action describes the latter, as in OpenEnv, and has the
// form of a tool call as the definition CallToolAction. It can't admit both, since the verifiers
// package reads the action's one field from the root's "required", which would bind tool calls too.
type Schemas struct {
	Action           *jsonschema.Schema `json:"action"`
	Observation      *jsonschema.Schema `json:"observation"`
	State            *jsonschema.Schema `json:"state"`
	ResetObservation *jsonschema.Schema `json:"reset_observation"`
}

type properties = map[string]*jsonschema.Schema

// describe adds to a driver's schemas what gymd adds to its messages.
func describe(d driver.Description) Schemas {
	action, observation, state := ownAction(d.Action), titled(d.Observation, "Observation"), titled(d.State, "State")
	first := titled(cmp.Or(d.ResetObservation, d.Observation), "Observation")
	if state.Properties == nil {
		state.Properties = properties{}
	}
	allowMetadata(action)
	allowMetadata(observation)
	allowMetadata(first)
	addMember(state, "episode_id", &jsonschema.Schema{Type: "string"})
	addMember(state, "step_count", &jsonschema.Schema{Type: "integer", Minimum: new(0.0)})

	s := Schemas{Action: action, Observation: observation, State: state, ResetObservation: first}
	switch {
	case d.OnlyTools:
		s.Action, s.Observation = callToolActionSchema(), callToolObservationSchema()
	case d.UsesTools:
		if action.Defs == nil {
			action.Defs = properties{}
		}
		action.Defs["CallToolAction"], s.Observation = callToolActionSchema(), either(callToolObservationSchema(), observation)
	}
	return s
}

// toolTitles are the titles by which the verifiers package detects an environment of tools.
// It then sends a model's plain text as the name of a tool, and not as the action's one required field.
var toolTitles = []string{"Action", "CallToolAction", "ListToolsAction"}

// ownAction returns a copy of the schema of an environment's own action, with none of the toolTitles.
func ownAction(s *jsonschema.Schema) *jsonschema.Schema {
	if s = s.CloneSchemas(); s.Title == "" || slices.Contains(toolTitles, s.Title) {
		s.Title = "EnvironmentAction"
	}
	return s
}

// titled returns a copy of a schema, with the title unless it has its own.
func titled(s *jsonschema.Schema, title string) *jsonschema.Schema {
	s = s.CloneSchemas()
	s.Title = cmp.Or(s.Title, title)
	return s
}

// addMember adds a required member to an object's schema, unless that describes it already.
func addMember(s *jsonschema.Schema, name string, member *jsonschema.Schema) {
	if s.Properties[name] == nil {
		s.Properties[name], s.Required = member, append(slices.Clip(s.Required), name)
	}
}

// either returns a schema, with a's title, of the objects that fit a or b.
func either(a, b *jsonschema.Schema) *jsonschema.Schema {
	s := &jsonschema.Schema{Title: a.Title, Type: "object"}
	s.AnyOf = []*jsonschema.Schema{nest(a, s), nest(b, s)}
	return s
}

// nest returns a copy of s to go inside root. Its definitions move to root, where references look.
func nest(s, root *jsonschema.Schema) *jsonschema.Schema {
	s = s.CloneSchemas()
	if root.Defs == nil {
		root.Defs = s.Defs
	} else {
		maps.Copy(root.Defs, s.Defs)
	}
	s.Defs = nil
	return s
}

// objectSchema infers the schema of a struct that must leave some names to gymd.
func objectSchema[T any](title string, reserved ...string) (*jsonschema.Schema, error) {
	t := reflect.TypeFor[T]()
	s, err := schema.Infer(t)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", title, err)
	}
	if t.Kind() != reflect.Struct || s.Type != "object" {
		return nil, fmt.Errorf("%s: %s must be a struct with no JSON methods of its own", title, t)
	}
	for _, name := range reserved {
		if s.Properties[name] != nil {
			return nil, fmt.Errorf("%s: %s has a field named %q, which gymd fills in", title, t, name)
		}
	}
	return s, nil
}

func allowMetadata(s *jsonschema.Schema) {
	if s.Properties != nil && s.Properties["metadata"] == nil {
		s.Properties["metadata"] = &jsonschema.Schema{Type: "object"}
	}
}

func callToolActionSchema() *jsonschema.Schema {
	return &jsonschema.Schema{
		Title: "CallToolAction", Type: "object", Required: []string{"tool_name"},
		Properties: properties{
			"type":      {Type: "string", Enum: []any{"call_tool"}},
			"tool_name": {Type: "string", Description: "a name from list_tools"},
			"arguments": {Type: "object", Description: "arguments that fit the tool's input_schema"},
			"metadata":  {Type: "object"},
		},
		AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
	}
}

func callToolObservationSchema() *jsonschema.Schema {
	objectOrNull := []string{"object", "null"}
	return &jsonschema.Schema{
		Title: "CallToolObservation", Type: "object", Required: []string{"tool_name", "result", "error"},
		Properties: properties{
			"tool_name": {Type: "string"},
			"result": {Types: objectOrNull, Properties: properties{
				"content":            {Type: "array", Items: &jsonschema.Schema{Type: "object"}},
				"structured_content": {Types: objectOrNull},
				"meta":               {Types: objectOrNull},
				"data":               {Description: "the value that the tool returned"},
				"is_error":           {Type: "boolean"},
			}},
			"error": {Types: objectOrNull, Properties: properties{
				"error_type": {Type: "string", Enum: []any{ToolNotFound, ToolInvalidArgs, ToolExecutionError, ToolTimeout}},
				"message":    {Type: "string"},
			}},
			"metadata": {Type: "object"},
		},
	}
}

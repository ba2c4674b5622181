package check

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/gymd-dev/gymd/internal/jsonx"
)

// A compiledSchema can validate values. A nil one allows everything.
type compiledSchema struct {
	root     *jsonschema.Schema
	resolved *jsonschema.Resolved // nil if the validator can't use it
}

type schemas struct {
	action, observation, resetObservation, state *compiledSchema
	outputs                                      map[string]*compiledSchema

	callsTools   bool
	plainActions []*jsonschema.Schema // the forms of action that are not tool calls
	unusable     []string             // what could not be validated, and why
}

func readSchemas(target Target) (s schemas, err error) {
	var served map[string]json.RawMessage
	if err := json.Unmarshal(target.Schemas, &served); err != nil {
		return s, fmt.Errorf("reading the schemas: %w", err)
	}
	if s.action = s.compile("the action schema", served["action"]); s.action == nil {
		return s, errors.New(s.unusable[0])
	}
	forms := []*jsonschema.Schema{s.action.root}
	if root := s.action.follow(s.action.root); root.Properties == nil && len(root.AnyOf)+len(root.OneOf) > 0 {
		forms = slices.Concat(root.AnyOf, root.OneOf)
	}
	s.callsTools = s.action.root.Defs["CallToolAction"] != nil // beside an action of its own
	for _, form := range forms {
		if form = s.action.follow(form); form.Properties["tool_name"] != nil && form.Properties["arguments"] != nil {
			s.callsTools = true
		} else {
			s.plainActions = append(s.plainActions, form)
		}
	}

	s.observation = s.compile("the observation schema", served["observation"])
	s.state = s.compile("the state schema", served["state"])
	if reset := served["reset_observation"]; !jsonx.Absent(reset) {
		s.resetObservation = s.compile("the reset's schema", reset)
	} else if !s.callsTools {
		s.resetObservation = s.observation
	}
	s.outputs = map[string]*compiledSchema{}
	for _, name := range slices.Sorted(maps.Keys(target.OutputSchemas)) {
		if output := target.OutputSchemas[name]; !jsonx.Absent(output) {
			s.outputs[name] = s.compile("the output schema of "+name, output)
		}
	}
	return s, nil
}

// compile never fetches what a schema refers to.
func (s *schemas) compile(what string, text json.RawMessage) *compiledSchema {
	if jsonx.Absent(text) {
		s.unusable = append(s.unusable, what+" is missing")
		return nil
	}
	compiled := &compiledSchema{root: new(jsonschema.Schema)}
	if err := json.Unmarshal(text, compiled.root); err != nil {
		s.unusable = append(s.unusable, fmt.Sprintf("%s can't be read: %v", what, err))
		return nil
	}
	var err error
	if compiled.resolved, err = compiled.root.Resolve(nil); err != nil {
		s.unusable = append(s.unusable, fmt.Sprintf("%s can't be used: %v", what, err))
	}
	return compiled
}

func (s *compiledSchema) validate(value any) error {
	if s == nil || s.resolved == nil {
		return nil
	}
	var plain any // with every number a float64
	if err := json.Unmarshal(encode(value), &plain); err != nil {
		return err
	}
	return s.resolved.Validate(plain)
}

// validateResult puts back what the wire moves out of an observation, where the schema lists it.
func (s *compiledSchema) validateResult(res result) error {
	if s == nil {
		return nil
	}
	whole, metadata := object{}, object{}
	maps.Copy(metadata, res.Metadata)
	for name, value := range (object{"reward": res.Reward, "done": res.Done, "metadata": metadata}) {
		if root := s.follow(s.root); name == "metadata" && root.Properties[name] != nil || slices.Contains(root.Required, name) {
			whole[name] = value
		}
	}
	maps.Copy(whole, res.Observation)
	return s.validate(whole)
}

// follow returns the definition that a part of the schema refers to, or else the part.
func (s *compiledSchema) follow(part *jsonschema.Schema) *jsonschema.Schema {
	if part == nil {
		return new(jsonschema.Schema)
	}
	if name, ok := strings.CutPrefix(part.Ref, "#/$defs/"); ok && s.root.Defs[name] != nil {
		return s.root.Defs[name]
	}
	if name, ok := strings.CutPrefix(part.Ref, "#/definitions/"); ok && s.root.Definitions[name] != nil {
		return s.root.Definitions[name]
	}
	return part
}

// moveField names the member of an action that takes one of legal_actions: the only one
// that is required, or else the only one. It is empty if there is no telling.
func (s *schemas) moveField() string {
	if len(s.plainActions) != 1 {
		return ""
	}
	fields := s.plainActions[0].Required
	if len(fields) == 0 {
		fields = fieldNames(s.plainActions[0])
	}
	if len(fields) != 1 {
		return ""
	}
	return fields[0]
}

// fieldNames leaves out metadata, which every action has and none acts on.
func fieldNames(s *jsonschema.Schema) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Properties)), func(name string) bool { return name == "metadata" })
}

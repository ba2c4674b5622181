package check

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/google/jsonschema-go/jsonschema"
)

const unknownName = "no_such_name"

// probeBadActions sends each bad action into a new episode, and notes those that are refused.
func (c *checker) probeBadActions(ctx context.Context, reset line) error {
	for pending := c.makeBadActions(); len(pending) > 0; {
		var s script
		for _, action := range pending {
			s.lines = append(s.lines, reset, badLine(action), stateLine)
		}
		t, err := c.run(ctx, s)
		if err != nil {
			return err
		}
		c.examine(ctx, t)
		for i, l := range t.lines {
			if l.bad && t.replies[i].refused() {
				c.knownBad = append(c.knownBad, l.Data)
			}
		}
		pending = pending[(len(t.lines)+2)/3:] // three lines for each action; those after a fault have yet to run
	}
	return nil
}

func (c *checker) makeBadActions() []json.RawMessage {
	g := generator{rand: c.rand}
	actions := []json.RawMessage{encode([]int{1}), encode("text")}
	for _, form := range c.schemas.plainActions {
		for _, action := range invalidVariants(c.schemas.action, form, g.sample(c.schemas.action, form)) {
			actions = append(actions, encode(action))
		}
	}
	if !c.schemas.callsTools {
		return actions
	}
	actions = append(actions, encode(object{"type": "call_tool"}), encode(object{"type": "call_tool", "tool_name": 7}), callAction(unknownName, object{}))
	for _, name := range reservedNames { // a tool can be callable without being listed
		actions = append(actions, callAction(name, object{}))
	}
	for _, t := range c.tools {
		if t.input == nil {
			continue
		}
		actions = append(actions, callAction(t.name, []int{1}))
		for _, arguments := range invalidVariants(t.input, t.input.follow(t.input.root), g.arguments(t)) {
			actions = append(actions, callAction(t.name, arguments))
		}
	}
	return actions
}

// invalidVariants returns copies of a good object, each with one change that its schema refuses.
func invalidVariants(whole *compiledSchema, form *jsonschema.Schema, good any) (variants []object) {
	members, _ := good.(object)
	try := func(change func(object)) {
		changed := object{}
		maps.Copy(changed, members)
		if change(changed); whole.validate(changed) != nil {
			variants = append(variants, changed)
		}
	}
	try(func(o object) { o[unknownName] = 1 })
	for _, name := range fieldNames(form) {
		try(func(o object) { delete(o, name) })
		wrong := []any{nil, "text", 0.5, []any{object{}}}
		field := whole.follow(form.Properties[name])
		if field.Minimum != nil {
			wrong = append(wrong, *field.Minimum-1)
		}
		if field.Maximum != nil {
			wrong = append(wrong, *field.Maximum+1)
		}
		for _, value := range wrong {
			try(func(o object) { o[name] = value })
		}
	}
	return variants
}

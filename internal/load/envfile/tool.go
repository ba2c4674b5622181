package envfile

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/load/envfile/pyreward"
	"github.com/gymd-dev/gymd/internal/schema"
	"github.com/gymd-dev/gymd/internal/secret"
)

func (p *parser) readGraderTool(o object) part {
	t := p.readServerTool(o.get("tool"))
	p.graderTools = append(p.graderTools, t)
	if i := slices.IndexFunc(p.servers, func(s server) bool { return s.Label == t.label }); i >= 0 {
		s := &p.servers[i]
		s.HiddenTools = append(s.HiddenTools, t.name)
		if s.AllowedTools != nil && slices.Contains(s.AllowedTools.ToolNames, t.name) {
			t.from.failf("%s gives the reward, so the agent must not have it: take it out of allowed_tools", t.name)
		}
	}
	return p.readGrader(o, func(_ context.Context, l *loader) (function, error) {
		inputSchema := l.schemaOf(t)
		call := func(ctx context.Context, arguments json.RawMessage) (float64, error) {
			result, err := l.mount.Call(ctx, t.label, t.name, arguments)
			if failed, ok := errors.AsType[*envcore.ToolError](err); ok {
				return 0, errors.New(l.conceal.Replace(failed.Error()))
			} else if err != nil {
				return 0, err
			}
			return rewardIn(result, l.conceal)
		}
		return function{name: t.label + "__" + t.name, Signature: signatureOf(inputSchema), inputSchema: inputSchema, call: call}, nil
	})
}

// schemaOf returns the input schema of a tool. If there is no such tool, it notes a problem and returns nil.
func (l *loader) schemaOf(t serverTool) any {
	for _, listed := range *driver.Reveal(l.mount) {
		if listed.Label == t.label && listed.Name == t.name {
			return listed.InputSchema
		}
	}
	t.from.failf("the server %q has no tool %q", t.label, t.name)
	return nil
}

// refusesText reports whether a tool's schema refuses some text for a parameter.
func refusesText(inputSchema any, parameter string) bool {
	object, _ := inputSchema.(map[string]any)
	properties, _ := object["properties"].(map[string]any)
	property, _ := properties[parameter].(map[string]any)
	return property != nil && (property["maxLength"] != nil || schema.Rejects(property, []byte(`""`)) || schema.Rejects(property, []byte(`"Any text: 1?"`)))
}

// signatureOf reads a tool's input schema.
func signatureOf(inputSchema any) pyreward.Signature {
	var s struct {
		Properties map[string]json.RawMessage `json:"properties"`
		Required   []string                   `json:"required"`
	}
	encoded, _ := json.Marshal(inputSchema) // a schema that makes no sense names no parameter
	_ = json.Unmarshal(encoded, &s)
	return pyreward.Signature{Names: slices.Sorted(maps.Keys(s.Properties)), Required: s.Required}
}

// rewardIn takes a number or a boolean, as a tool's structured value or as its whole text.
func rewardIn(result *envcore.ToolResult, conceal secret.Hider) (float64, error) {
	var value json.RawMessage
	if err := result.Decode(&value); err != nil {
		return 0, err
	}
	switch jsonx.Kind(value) {
	case '"':
		value = jsonx.Unquote(value)
	case '{': // some servers wrap a value and don't say so in a schema
		value = []byte(cmp.Or(result.Text(), string(value)))
	}
	text := strings.TrimSpace(string(value))
	switch text {
	case "true":
		return 1, nil
	case "false":
		return 0, nil
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || !json.Valid([]byte(text)) {
		return 0, pyreward.BadReward(fmt.Sprintf("%.80q", conceal.Replace(text)))
	}
	return number, nil
}

// readToolInput reads an input that is what a tool returns at the time of scoring.
func (p *parser) readToolInput(v value) input {
	o := v.object("tool", "arguments")
	t, arguments := p.readServerTool(o.require("tool")), map[string]any{}
	for _, member := range o.get("arguments").members() {
		arguments[member.name] = member.data(func(v value) string { return v.node.Value })
	}
	encoded, err := json.Marshal(arguments)
	p.readsEpisode = true
	p.whenReady = append(p.whenReady, func(_ context.Context, l *loader) error {
		if inputSchema := l.schemaOf(t); err != nil || (inputSchema != nil && schema.Rejects(inputSchema, encoded)) {
			v.failf("the arguments don't fit %s, which takes %q", t.name, signatureOf(inputSchema).Names)
		}
		return nil
	})
	return func(ctx context.Context, _ *envcore.Transcript) (any, error) {
		result, err := p.mount.Call(ctx, t.label, t.name, json.RawMessage(encoded))
		if failed, ok := errors.AsType[*envcore.ToolError](err); ok && failed.Type == envcore.ToolExecutionError {
			return nil, nil // a fault would let the policy void its episode, as by deleting a file
		} else if err != nil {
			return nil, fmt.Errorf("calling %s: %w", t.name, err)
		}
		var value json.RawMessage
		err = result.Decode(&value)
		return value, err
	}
}

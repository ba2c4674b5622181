package mount

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/schema"
)

// A resetter is a Mount in which some server has a reset tool.
type resetter struct{ pools }

// Reset calls the reset tools in order. If there are several, each one's observation is under its server's label.
func (r resetter) Reset(ctx context.Context, opts driver.ResetOptions) (observation []byte, err error) {
	byLabel := map[string]json.RawMessage{}
	for _, s := range r.servers {
		if s.ResetTool == "" {
			continue
		}
		if observation, err = r.callReset(ctx, s.catalog[s.ResetTool], opts); err != nil {
			return nil, err
		}
		byLabel[s.Label] = observation
	}
	if len(byLabel) == 1 {
		return observation, nil
	}
	return jsonx.Marshal(byLabel)
}

func (r resetter) Takes(option string) bool {
	return slices.ContainsFunc(r.servers, func(s *mounted) bool {
		return s.ResetTool != "" && property(s.catalog[s.ResetTool].input, option) != nil
	})
}

func (r resetter) callReset(ctx context.Context, t *tool, opts driver.ResetOptions) ([]byte, error) {
	arguments, err := t.resetArguments(envcore.CurrentTask(ctx), opts)
	if err != nil {
		return nil, err
	}
	result, err := r.call(ctx, t, arguments, byReset)
	if failure, ok := errors.AsType[*envcore.ToolError](err); ok && failure.Type == envcore.ToolInvalidArgs {
		return nil, envcore.Invalid("options", fmt.Sprintf("the reset tool %q refuses what it got from the task and the options: %s", t.Name, failure.Message))
	} else if ok {
		return nil, t.server.fault(fmt.Sprintf("failed in its reset tool %q", t.Name), errors.New(failure.Message))
	} else if err != nil {
		return nil, err
	}
	return firstObservation(result)
}

// resetArguments fills in the parameters of a reset tool. The task's field wins over an option, since the task is what is graded.
func (t *tool) resetArguments(task envcore.Task, opts driver.ResetOptions) ([]byte, error) {
	fields := map[string]string{"prompt": task.Prompt, "answer": task.Answer}
	maps.DeleteFunc(fields, func(_, text string) bool { return text == "" })
	if task.Choices != nil {
		choices, _ := jsonx.Marshal(task.Choices) // only strings
		fields["choices"] = string(choices)
	}
	maps.Copy(fields, task.Fields)

	properties, _ := t.input["properties"].(map[string]any)
	required, _ := t.input["required"].([]any)
	arguments := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		field, hasField := fields[name]
		option, needed := jsonx.Member(opts.JSON, name), slices.Contains(required, any(name))
		if strings.TrimSpace(field) == "" { // that is how a table leaves a value out
			hasField = hasField && needed && jsonx.Absent(option)
		}
		switch {
		case name == "seed":
			arguments[name] = t.typed(name, fmt.Sprint(opts.Seed), true)
		case hasField:
			arguments[name] = t.typed(name, field, strings.HasPrefix(field, "[") || strings.HasPrefix(field, "{"))
		case !jsonx.Absent(option):
			arguments[name] = json.RawMessage(option)
			opts.MarkRead(name)
		case needed:
			return nil, envcore.Invalid(name, fmt.Sprintf("the reset tool %q has no default for it, and it is neither a field of the task nor an option of the reset", t.Name))
		}
	}
	return jsonx.Marshal(arguments)
}

// typed returns text as a string or as the JSON that it spells, whichever the parameter takes.
// A task's fields are all text, even those that were numbers or lists in their file.
func (t *tool) typed(name, text string, prefersJSON bool) any {
	if !json.Valid([]byte(text)) {
		return text
	}
	var first, second any = text, json.RawMessage(text)
	if prefersJSON {
		first, second = second, first
	}
	alone := maps.Clone(t.input) // with its definitions
	delete(alone, "required")
	rejects := func(value any) bool {
		trial, _ := jsonx.Marshal(map[string]any{name: value}) // it is text or JSON
		return schema.Rejects(alone, trial)
	}
	if rejects(first) && !rejects(second) {
		return second
	}
	return first
}

// firstObservation returns a result's value if that is an object, and otherwise an object that has it under "result".
// Content that is not text, such as an image, goes under "content".
func firstObservation(result *driver.ToolResult) ([]byte, error) {
	value := result.AppendValue(nil)
	if text := []byte(result.Text()); result.Structured == nil && jsonx.Kind(text) == '{' && jsonx.Valid(text) == nil {
		value = text // FastMCP sends a plain dict only as text
	}
	media := slices.DeleteFunc(slices.Clone(result.Content), func(c mcp.Content) bool { _, isText := c.(*mcp.TextContent); return isText })
	isReserved := func(name string) bool { return jsonx.Member(value, name) != nil }
	if jsonx.Kind(value) == '{' && len(media) == 0 && !slices.ContainsFunc([]string{"metadata", "reward", "done"}, isReserved) {
		return value, nil
	}
	observation := map[string]any{}
	if !jsonx.Absent(value) && string(value) != `""` {
		observation["result"] = json.RawMessage(value)
	}
	if len(media) > 0 {
		observation["content"] = media
	}
	return jsonx.Marshal(observation)
}

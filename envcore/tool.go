package envcore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/schema"
)

// A ToolDef is a tool of an environment type. Make one with [Tool].
type ToolDef struct {
	hiddenTool //nolint:unused // the linter does not follow Reveal
	only       *Mode
	receiver   reflect.Type // the type of instance that it needs
	err        error        // reported at registration, with the other tools' errors
}

func toolDef(tool driver.Tool) (d ToolDef) {
	*d.tool() = tool
	return d
}

func (d *ToolDef) tool() *driver.Tool { return driver.Reveal(d) }

// A ToolOption adjusts a tool.
type ToolOption func(*ToolDef)

// Only offers a tool in one mode. In the other it is neither listed nor callable,
// unless a second tool of that name gives it another body there.
func Only(mode Mode) ToolOption { return func(d *ToolDef) { d.only = &mode } }

// Annotate gives clients hints about a tool, such as that it only reads.
func Annotate(annotations mcp.ToolAnnotations) ToolOption {
	return func(d *ToolDef) { d.tool().Annotations = &annotations }
}

// Tool makes a tool from a method, such as (*Counter).add. In is a struct whose tags
// give the schema that the model sees; the method gets only arguments that fit it.
// Out is any value with a JSON form, or an [*mcp.CallToolResult] for other content.
//
// An error that the method returns is shown to the policy and scored, unless it is
// a [Fault]. The method scores and ends the episode with [Reward] and [End].
func Tool[E, In, Out any](name, description string, method func(E, context.Context, In) (Out, error), opts ...ToolOption) ToolDef {
	d := ToolDef{receiver: reflect.TypeFor[E]()}
	tool := d.tool()
	tool.Name, tool.Description = name, description
	for _, opt := range opts {
		opt(&d)
	}
	arguments, err := schema.DecoderFor(reflect.TypeFor[In]())
	if err != nil {
		d.err = fmt.Errorf("arguments: %w", err)
		return d
	}
	tool.InputSchema = arguments.Schema
	output := outputSchema(reflect.TypeFor[Out]())
	alwaysObject, alwaysWrapped := output != nil && output.Type == "object", output != nil && output.Type != "object"
	if alwaysObject {
		tool.OutputSchema = output
	} else if alwaysWrapped {
		tool.OutputSchema = &jsonschema.Schema{Type: "object", Properties: properties{"result": output}, Required: []string{"result"}}
	}

	tool.Run = func(ctx context.Context, data jsonx.Value) (reply driver.Reply, _ error) {
		var in In
		if problems := arguments.DecodeValue(data, &in, nil); problems != nil {
			return reply, invalid(problems...)
		}
		env, _ := Instance[E](ctx) // Define has checked the type
		out, err := method(env, ctx, in)
		if res, ok := any(out).(*mcp.CallToolResult); ok || err != nil {
			return driver.Reply{CallToolResult: res}, err
		}
		value, text, err := encodeOutput(out)
		switch isObject := jsonx.Kind(value) == '{'; {
		case err != nil:
			return reply, fault(ReasonEncoding, "the result of tool %q has no JSON form: %v", name, err)
		case alwaysObject && !isObject:
			return reply, fault(ReasonEncoding, "tool %q returned nil and no error", name)
		case alwaysWrapped || !isObject:
			value, reply.Wrapped = driver.Wrap(value), true
		}
		reply.CallToolResult, reply.Encoded = textResult(text, value), true
		return reply, nil
	}
	return d
}

// textResult returns a result with a text and structured content, in one allocation.
func textResult(text string, structured json.RawMessage) *mcp.CallToolResult {
	all := &struct {
		result  mcp.CallToolResult
		content [1]mcp.Content
		text    mcp.TextContent
	}{text: mcp.TextContent{Text: text}}
	all.content[0] = &all.text
	all.result.Content, all.result.StructuredContent = all.content[:], structured
	return &all.result
}

// Tools checks a list of tools where it is declared, and panics with all that is wrong.
// [Define] makes the same checks and returns an error instead.
func Tools(tools ...ToolDef) []ToolDef {
	if err := checkTools(tools, nil); err != nil {
		panic(err)
	}
	return tools
}

// outputSchema returns nil for a type that promises no shape, or whose shape is recursive.
func outputSchema(t reflect.Type) *jsonschema.Schema {
	if t.Kind() == reflect.Interface || t == reflect.TypeFor[*mcp.CallToolResult]() {
		return nil
	}
	s, err := schema.Infer(t)
	if err != nil || s.Type == "" || (t.Kind() == reflect.Pointer && s.Type != "object") {
		return nil
	}
	return s
}

// encodeOutput returns a tool's value as JSON, and as the text that a model reads.
func encodeOutput[Out any](out Out) (value []byte, text string, err error) {
	if s, ok := any(out).(string); ok {
		return jsonx.AppendString(make([]byte, 0, len(s)+8), s), s, nil
	}
	if value, err = jsonx.Marshal(out); jsonx.Kind(value) == '"' && err == nil {
		return value, string(jsonx.Unquote(value)), nil
	}
	return value, string(value), err
}

func (d *ToolDef) offeredIn(mode Mode) bool { return d.only == nil || *d.only == mode }

// checkTools lists all that is wrong with the tools of env, which is nil if not yet known.
func checkTools(tools []ToolDef, env reflect.Type) error {
	var errs []error
	var names, duplicates []string
	for i, d := range tools {
		name := d.tool().Name
		names = append(names, name)
		if slices.ContainsFunc(tools[:i], d.clashesWith) && !slices.Contains(duplicates, name) {
			duplicates = append(duplicates, name)
		}
		switch {
		case d.err != nil:
			errs = append(errs, fmt.Errorf("tool %q: %w", name, d.err))
		case d.only != nil && !slices.Contains(modes[:], *d.only):
			errs = append(errs, fmt.Errorf("tool %q: there is no %v", name, *d.only))
		case env != nil && d.receiver != nil && !env.AssignableTo(d.receiver):
			errs = append(errs, fmt.Errorf("tool %q is a method of %s, but the environment is a %s", name, d.receiver, env))
		}
	}
	if duplicates != nil {
		errs = append(errs, fmt.Errorf("duplicate tool names %q: a name may have one body in each mode", duplicates))
	}
	return errors.Join(driver.CheckToolNames(names...), errors.Join(errs...))
}

func (d *ToolDef) clashesWith(other ToolDef) bool {
	return d.tool().Name == other.tool().Name && (d.only == nil || other.offeredIn(*d.only))
}

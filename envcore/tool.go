package envcore

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/schema"
)

// A ToolDef is a tool of an environment type. Make one with [Tool].
type ToolDef struct {
	tool     mcp.Tool
	only     *Mode
	aliases  []string // names that are callable and not listed
	runsCode bool
	outside  *engine.OutsideTool
	receiver reflect.Type // the type of instance that it needs
	run      func(ctx context.Context, c *call, req *mcp.CallToolRequest) (*mcp.CallToolResult, error)
	err      error // reported at registration, with the other tools' errors
}

// A ToolOption adjusts a tool.
type ToolOption func(*ToolDef)

// Only offers a tool in one mode. In the other it is neither listed nor callable,
// unless a second tool of that name gives it another body there.
func Only(mode Mode) ToolOption { return func(d *ToolDef) { d.only = &mode } }

// Annotate gives clients hints about a tool, such as that it only reads.
func Annotate(annotations mcp.ToolAnnotations) ToolOption {
	return func(d *ToolDef) { d.tool.Annotations = &annotations }
}

// Tool makes a tool from a method, such as (*Counter).add. In is a struct whose tags
// give the schema that the model sees; the method gets only arguments that fit it.
// Out is any value with a JSON form, or an [*mcp.CallToolResult] for other content.
//
// An error that the method returns is shown to the policy and scored, unless it is
// a [Fault]. The method scores and ends the episode with [Reward] and [End].
func Tool[E, In, Out any](name, description string, method func(E, context.Context, In) (Out, error), opts ...ToolOption) ToolDef {
	d := ToolDef{tool: mcp.Tool{Name: name, Description: description}, receiver: reflect.TypeFor[E]()}
	for _, opt := range opts {
		opt(&d)
	}
	arguments, err := schema.DecoderFor(reflect.TypeFor[In]())
	if err != nil {
		d.err = fmt.Errorf("arguments: %w", err)
		return d
	}
	d.tool.InputSchema = arguments.Schema
	output := outputSchema(reflect.TypeFor[Out]())
	alwaysObject, alwaysWrapped := output != nil && output.Type == "object", output != nil && output.Type != "object"
	if alwaysObject {
		d.tool.OutputSchema = output
	} else if alwaysWrapped {
		d.tool.OutputSchema = &jsonschema.Schema{Type: "object", Properties: properties{"result": output}, Required: []string{"result"}}
	}

	d.run = func(ctx context.Context, c *call, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var in In
		if problems := arguments.Decode(req.Params.Arguments, &in, nil); problems != nil {
			return nil, invalid(problems...)
		}
		out, err := method(c.instance.env.(E), ctx, in)
		if err != nil {
			return nil, err
		}
		if res, ok := any(out).(*mcp.CallToolResult); ok {
			return res, nil
		}
		value, text, err := encodeOutput(out)
		switch isObject := jsonx.Kind(value) == '{'; {
		case err != nil:
			return nil, fault(ReasonEncoding, "the result of tool %q has no JSON form: %v", name, err)
		case alwaysObject && !isObject:
			return nil, fault(ReasonEncoding, "tool %q returned nil and no error", name)
		case alwaysWrapped || !isObject:
			value, c.wrapped = wrap(value), true
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}, StructuredContent: json.RawMessage(value)}, nil
	}
	return d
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

// handle is the tool's handler on the MCP server, which all sessions share.
func (d *ToolDef) handle(ctx context.Context, req *mcp.CallToolRequest) (res *mcp.CallToolResult, err error) {
	c := callFrom(ctx)
	if c == nil {
		return nil, fmt.Errorf("tool %q was called outside a session", d.tool.Name)
	}
	c.ownTool = true
	defer func() {
		if r := recover(); r != nil {
			err = c.session.panicked(r)
		}
		if err == nil {
			return
		}
		if c.isFault(err) {
			c.fail(asFault(err))
		}
		res = new(mcp.CallToolResult)
		res.SetError(err)
		err = nil
	}()
	return d.run(ctx, c, req)
}

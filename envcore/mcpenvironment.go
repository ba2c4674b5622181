package envcore

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/schema"
)

// MCPEnvironment is the base of an environment whose actions are tools. Embed it,
// write Reset, and list the tools in [Spec].
//
// For such an environment a [ListToolsAction] or [CallToolAction] goes to the
// kind's MCP server. Any other action goes to Step, if the author wrote one.
// All sessions share that server, so an MCPEnvironment holds nothing and is free to copy.
type MCPEnvironment struct{}

// A router applies the rule of [MCPEnvironment], for one kind in one mode. It serves
// other environments too, whose MCP server has the tools observe and act.
type router struct {
	*toolbox
	kind       *driver.Kind
	transforms []Transform
}

func (r *router) Step(ctx context.Context, env driver.Instance, action driver.Action) (driver.Result, error) {
	switch action.Type {
	case driver.ListTools:
		tools, err := r.listTools(ctx, r.Handle)
		return driver.Result{Tools: tools}, err
	case driver.CallTool:
		result, err := r.callTool(ctx, action)
		return driver.Result{ToolCall: &driver.ToolCall{Name: action.Tool, Result: result}}, err
	default:
		return env.Step(ctx, action.Move)
	}
}

// Step refuses every action. Write your own to accept actions that are not tool calls.
func (MCPEnvironment) Step(context.Context, Empty) (Result[Empty], error) {
	return Result[Empty]{}, errNotAboutTools()
}

func errNotAboutTools() error { return Invalid("type", `must be "call_tool" or "list_tools"`) }

// State is empty. Write your own to show more to the trainer.
func (MCPEnvironment) State() Empty { return Empty{} }

// usesTools shows [Define] that a type embeds MCPEnvironment.
func (MCPEnvironment) usesTools() {}

// A Callable calls one tool with a struct or a map of arguments. A failure that the policy
// caused is a [*ToolError]. Any other error is an [*Error]: a fault, or a call after the end.
type Callable func(arguments any) (*ToolResult, error)

// Callables returns the tools of the current mode as Go functions, for use within the Step
// or tool that ctx belongs to, one at a time. Each call takes the step path: it is validated,
// counted, scored and listed in metadata.tool_calls, and its reward is added to the step's.
func (MCPEnvironment) Callables(ctx context.Context) (map[string]Callable, error) {
	step := running(ctx)
	tools, err := step.ListTools()
	callables := make(map[string]Callable, len(tools))
	for _, tool := range tools {
		callables[tool.Name] = func(arguments any) (*ToolResult, error) {
			data, err := jsonx.Marshal(arguments)
			if err != nil {
				return nil, Fault(fmt.Errorf("the arguments for %q: %w", tool.Name, err))
			}
			result, err := step.CallTool(tool.Name, data)
			return toolResultOf(result), err
		}
	}
	return callables, err
}

// SupportsCodeMode reports whether the session that ctx belongs to has code mode on.
func (MCPEnvironment) SupportsCodeMode(ctx context.Context) bool {
	return running(ctx).HasCodeMode()
}

// ExecuteCode runs Python with the tools as functions, as a [CodeAction] does, from within
// Step or a tool. The calls are made as by [MCPEnvironment.Callables]. The error is a fault.
func (MCPEnvironment) ExecuteCode(ctx context.Context, code string) (CodeResult, error) {
	return running(ctx).ExecuteCode(ctx, code)
}

func (r *router) Decode(data jsonx.Value, codeMode bool) (action driver.Action, err error) {
	if r.mayBeAboutTools(data.Text) {
		if action, err = decodeToolAction(data, r.kind.OnlyTools, codeMode); err != nil || action.Type != driver.Undecoded {
			return action, err
		}
	}
	move, err := r.kind.Driver.Decode(data)
	return driver.Action{Type: driver.Move, JSON: data, Move: move}, err
}

// mayBeAboutTools is false for an environment without tools whose own actions could pass for a
// call of observe or act. The search for "tool" spares the moves of the others a scan.
func (r *router) mayBeAboutTools(action []byte) bool {
	if r.kind.UsesTools {
		return true
	}
	fields := r.kind.Action.Properties
	return bytes.Contains(action, []byte("tool")) && fields != nil && fields["type"] == nil && fields["tool_name"] == nil
}

var codeArguments = schema.MustDecoder[driver.CodeArguments]()

// decodeToolAction reads a [ListToolsAction], a [CallToolAction] or a [CodeAction].
// It leaves any other action undecoded, or refuses it if the environment has only tools.
func decodeToolAction(data jsonx.Value, onlyTools, codeMode bool) (driver.Action, error) {
	var typ, name []byte
	var arguments jsonx.Value
	var problems schema.Problems
	err := data.Members(func(key []byte, value jsonx.Value) {
		switch string(key) {
		case "type":
			typ = value.Text
		case "tool_name":
			name = value.Text
		case "arguments":
			arguments = value
		case "metadata":
		default:
			problems.Add(schema.Unknown(string(key), "type", "tool_name", "arguments", "metadata"))
		}
	})
	if errors.Is(err, jsonx.ErrNotObject) {
		return driver.Action{}, invalid(schema.Mistyped("object", data.Text))
	} else if err != nil {
		return driver.Action{}, &Error{Code: CodeInvalidJSON, Message: "invalid JSON: " + err.Error()}
	}

	var action driver.Action
	is := func(want string) bool { return jsonx.Kind(typ) == '"' && string(jsonx.Unquote(typ)) == want }
	switch {
	case is("call_tool"), typ == nil && (name != nil || onlyTools):
		action = driver.Action{Type: driver.CallTool, JSON: arguments}
		if name == nil {
			problems.Add(schema.Missing("tool_name"))
		} else if jsonx.Kind(name) != '"' {
			problems.Add(schema.Mistyped("string", name, "tool_name"))
		} else {
			action.Tool = string(jsonx.Unquote(name))
		}
		if kind := jsonx.Kind(arguments.Text); kind != '{' && kind != '"' && !jsonx.Absent(arguments.Text) {
			problems.Add(schema.Mistyped("object", arguments.Text, "arguments"))
		}
	case is("list_tools"):
		action.Type = driver.ListTools
	case is("code") && (codeMode || onlyTools):
		var in driver.CodeArguments
		problems = codeArguments.DecodeValue(data, &in, func(name string) bool { return name == "type" || isMetadata(name) })
		if problems == nil && !codeMode {
			return action, Invalid("type", "code actions are off: start the server with --code-mode")
		}
		action = driver.Action{Type: driver.RunCode, JSON: data, Code: in.Code}
	case onlyTools:
		return action, errNotAboutTools()
	default:
		return action, nil
	}
	if problems != nil {
		return driver.Action{}, invalid(problems...)
	}
	return action, nil
}

func (r *router) Transform(ctx context.Context, res driver.Result) (driver.Result, error) {
	if len(r.transforms) == 0 {
		return res, nil
	}
	call := res.ToolCall
	observation := CallToolObservation{ToolName: call.Name, Result: toolResultOf(call.Result), Error: (*ToolError)(call.Error)}
	return transform(ctx, r.transforms, nil, resultOf(observation, res.Verdict))
}

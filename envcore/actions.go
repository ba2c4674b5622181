package envcore

import (
	"encoding/json"
	"errors"

	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/schema"
)

// ListToolsAction asks for a [ListToolsObservation]. It works at any time, and is
// neither counted nor scored.
type ListToolsAction struct{}

// MarshalJSON returns the action as it goes over the wire.
func (ListToolsAction) MarshalJSON() ([]byte, error) { return []byte(`{"type":"list_tools"}`), nil }

// ListToolsObservation holds the tools of the session's mode.
type ListToolsObservation struct {
	Tools []ToolInfo `json:"tools"`
}

// ToolInfo describes a tool to a model.
type ToolInfo struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"input_schema"`
}

// CallToolAction calls a tool. Its observation is a [CallToolObservation].
type CallToolAction struct {
	ToolName  string `json:"tool_name"`
	Arguments any    `json:"arguments,omitempty"` // a struct, a map, or a string that holds a JSON object
}

// MarshalJSON returns the action as it goes over the wire.
func (a CallToolAction) MarshalJSON() ([]byte, error) {
	type fields CallToolAction
	members, err := jsonx.Marshal(fields(a))
	if err != nil {
		return nil, err
	}
	return append(jsonx.AppendMembers([]byte(`{"type":"call_tool"`), members), '}'), nil
}

// A toolAction is a decoded ListToolsAction, CallToolAction or CodeAction, or has no op if it is none of them.
type toolAction struct {
	op         engine.Op
	tool, code string
	arguments  []byte
}

// parseToolAction routes an action by its type. With ownActions, an action that
// is not about tools is left to the author; without, it is refused.
func parseToolAction(data []byte, ownActions, codeMode bool) (toolAction, error) {
	var typ, name, arguments []byte
	var problems schema.Problems
	err := jsonx.Members(data, func(key, value []byte) {
		switch string(key) {
		case "type":
			typ = value
		case "tool_name":
			name = value
		case "arguments":
			arguments = value
		case "metadata":
		default:
			problems.Add(schema.Unknown(string(key), "type", "tool_name", "arguments", "metadata"))
		}
	})
	if errors.Is(err, jsonx.ErrNotObject) {
		return toolAction{}, invalid(schema.Mistyped("object", data))
	} else if err != nil {
		return toolAction{}, &Error{Code: CodeInvalidJSON, Message: "invalid JSON: " + err.Error()}
	}

	action := toolAction{op: engine.OpCallTool, arguments: arguments}
	quoted := jsonx.Kind(typ) == '"'
	switch {
	case quoted && string(jsonx.Unquote(typ)) == "list_tools":
		action.op = engine.OpListTools
	case quoted && string(jsonx.Unquote(typ)) == "call_tool", typ == nil && (name != nil || !ownActions):
		if name == nil {
			problems.Add(schema.Missing("tool_name"))
		} else if jsonx.Kind(name) != '"' {
			problems.Add(schema.Mistyped("string", name, "tool_name"))
		} else {
			action.tool = string(jsonx.Unquote(name))
		}
		if kind := jsonx.Kind(arguments); kind != '{' && kind != '"' && !jsonx.Absent(arguments) {
			problems.Add(schema.Mistyped("object", arguments, "arguments"))
		}
	case quoted && string(jsonx.Unquote(typ)) == "code" && (codeMode || !ownActions):
		var in codeArgs
		problems = codeArguments.Decode(data, &in, func(name string) bool { return name == "type" || isMetadata(name) })
		action = toolAction{op: opCode, code: in.Code}
	case ownActions:
		return toolAction{}, nil
	default:
		return toolAction{}, Invalid("type", `must be "call_tool" or "list_tools"`)
	}
	if problems != nil {
		return toolAction{}, invalid(problems...)
	}
	return action, nil
}

package envcore

import (
	"encoding/json"

	"github.com/gymd-dev/gymd/internal/jsonx"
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

// CodeAction runs Python that calls the environment's tools as functions. It needs code mode.
// Its observation is a [CodeObservation], and its reward is the sum of the calls' rewards.
// The metadata has tool_calls, and result or error. Each of the tool_calls has tool_name,
// arguments, its own result or error, and any reward and metadata.
type CodeAction struct {
	Code string `json:"code"`
}

// MarshalJSON returns the action as it goes over the wire.
func (a CodeAction) MarshalJSON() ([]byte, error) {
	return append(jsonx.AppendString([]byte(`{"type":"code","code":`), a.Code), '}'), nil
}

// CodeObservation is what code printed, and how it ended.
type CodeObservation struct {
	Stdout   string `json:"stdout"`
	Stderr   string `json:"stderr"`
	ExitCode int    `json:"exit_code"`
}

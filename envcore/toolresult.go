package envcore

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// CallToolObservation is the observation of a tool call. One of Result and Error is set.
type CallToolObservation struct {
	ToolName string      `json:"tool_name"`
	Result   *ToolResult `json:"result"`
	Error    *ToolError  `json:"error"`
}

// The types of a [ToolError].
const (
	ToolNotFound       = "tool_not_found"
	ToolInvalidArgs    = "invalid_args"    // the schema refused them, or the tool returned [Invalid]
	ToolTimeout        = "timeout"         // the tool stopped at a time limit of its own
	ToolExecutionError = "execution_error" // any other error from the tool
)

// A ToolError is a failed tool call that the policy caused. It is an observation.
type ToolError struct {
	Type    string `json:"error_type"`
	Message string `json:"message"`
}

// Error returns the type and the message.
func (e *ToolError) Error() string { return e.Type + ": " + e.Message }

// A ToolResult is what a tool returned, in MCP's terms.
type ToolResult struct {
	Content []mcp.Content

	// StructuredContent is a JSON object, or nil. A value that is not an object is
	// under "result", as MCP requires; [ToolResult.Decode] unwraps it.
	StructuredContent json.RawMessage

	Meta map[string]any

	wrapped bool
}

// Text joins the result's text content with newlines.
func (r *ToolResult) Text() string { return r.raw().Text() }

// Decode stores the value that the tool returned in v. For a tool with no
// structured content that value is the text.
func (r *ToolResult) Decode(v any) error { return jsonx.Unmarshal(r.raw().AppendValue(nil), v) }

// MarshalJSON returns the result in the form that OpenEnv's clients read.
func (r *ToolResult) MarshalJSON() ([]byte, error) { return r.raw().AppendJSON(nil) }

// UnmarshalJSON reads what MarshalJSON writes, and what an OpenEnv server sends.
func (r *ToolResult) UnmarshalJSON(data []byte) error {
	var wire struct {
		Content           json.RawMessage `json:"content"`
		StructuredContent json.RawMessage `json:"structured_content"`
		Meta              map[string]any  `json:"meta"`
		Data              json.RawMessage `json:"data"`
	}
	if err := jsonx.Unmarshal(data, &wire); err != nil {
		return err
	}
	*r = ToolResult{Meta: wire.Meta}
	if !jsonx.Absent(wire.Content) {
		var holder mcp.CallToolResult // only the SDK can decode its Content interface
		if err := json.Unmarshal(fmt.Appendf(nil, `{"content":%s}`, wire.Content), &holder); err != nil {
			return err
		}
		r.Content = holder.Content
	}
	if !jsonx.Absent(wire.StructuredContent) {
		r.StructuredContent = wire.StructuredContent
		r.wrapped = len(wire.Data) > 0 && !bytes.Equal(wire.Data, wire.StructuredContent)
	}
	return nil
}

func (r *ToolResult) raw() *driver.ToolResult {
	if r == nil {
		return nil
	}
	return &driver.ToolResult{Content: r.Content, Structured: r.StructuredContent, Wrapped: r.wrapped, Meta: r.Meta}
}

func toolResultOf(r *driver.ToolResult) *ToolResult {
	if r == nil {
		return nil
	}
	return &ToolResult{Content: r.Content, StructuredContent: r.Structured, wrapped: r.Wrapped, Meta: r.Meta}
}

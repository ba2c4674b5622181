package envcore

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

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
func (r *ToolResult) Text() string {
	var texts []string
	for _, content := range r.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			texts = append(texts, text.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// Decode stores the value that the tool returned in v. For a tool with no
// structured content that value is the text.
func (r *ToolResult) Decode(v any) error { return jsonx.Unmarshal(r.appendData(nil), v) }

const wrapperStart = `{"result":`

func wrap(value []byte) []byte {
	return append(append(append(make([]byte, 0, len(wrapperStart)+len(value)+1), wrapperStart...), value...), '}')
}

// appendData derives the bare value, so that it follows whatever a transform changed.
func (r *ToolResult) appendData(dst []byte) []byte {
	if len(r.StructuredContent) == 0 {
		return jsonx.AppendString(dst, r.Text())
	}
	data := r.StructuredContent
	if r.wrapped {
		_ = jsonx.Members(data, func(name, value []byte) { // the syntax is checked when it is encoded
			if string(name) == "result" {
				data = value
			}
		})
	}
	return append(dst, data...)
}

// MarshalJSON returns the result in the form that OpenEnv's clients read.
func (r *ToolResult) MarshalJSON() ([]byte, error) {
	return r.appendJSON(make([]byte, 0, r.sizeHint()))
}

func (r *ToolResult) sizeHint() int { return 3*len(r.StructuredContent) + 160 }

func (r *ToolResult) appendJSON(dst []byte) ([]byte, error) {
	dst = append(dst, `{"content":[`...)
	for i, content := range r.Content {
		if i > 0 {
			dst = append(dst, ',')
		}
		if text, ok := content.(*mcp.TextContent); ok && text.Meta == nil && text.Annotations == nil {
			dst = append(jsonx.AppendString(append(dst, `{"type":"text","text":`...), text.Text), '}')
			continue
		}
		encoded, err := jsonx.Marshal(content)
		if err != nil {
			return nil, err
		}
		dst = append(dst, encoded...)
	}
	structured, meta := []byte(r.StructuredContent), []byte("null")
	if len(structured) == 0 {
		structured = meta
	}
	if len(r.Meta) > 0 {
		var err error
		if meta, err = jsonx.Marshal(r.Meta); err != nil {
			return nil, err
		}
	}
	dst = append(append(dst, `],"structured_content":`...), structured...)
	dst = append(append(dst, `,"meta":`...), meta...)
	return append(r.appendData(append(dst, `,"data":`...)), `,"is_error":false}`...), nil
}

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

func (o *CallToolObservation) encode() (dst []byte, err error) {
	if o.Error != nil {
		o.Result = nil
		return jsonx.Marshal(o)
	}
	if o.Result == nil {
		return nil, fmt.Errorf("the call of %q has neither a result nor an error", o.ToolName)
	}
	if len(o.Result.StructuredContent) > 0 {
		if err := jsonx.Members(o.Result.StructuredContent, func(_, _ []byte) {}); err != nil {
			return nil, fmt.Errorf("structured content: %w", err)
		}
	}
	dst = make([]byte, 0, o.Result.sizeHint()+len(o.ToolName))
	dst = jsonx.AppendString(append(dst, `{"tool_name":`...), o.ToolName)
	dst, err = o.Result.appendJSON(append(dst, `,"error":null,"result":`...))
	return append(dst, '}'), err
}

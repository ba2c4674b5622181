package driver

import (
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/jsonx"
)

// A ToolCall is the observation of a tool call. Authors see it as an envcore.CallToolObservation.
type ToolCall struct {
	Name   string      `json:"tool_name"`
	Result *ToolResult `json:"result"`
	Error  *ToolError  `json:"error"`
}

// A ToolError converts to an envcore.ToolError.
type ToolError struct {
	Type    string `json:"error_type"`
	Message string `json:"message"`
}

// A ToolResult is what a tool returned.
type ToolResult struct {
	Content    []mcp.Content
	Structured []byte // a JSON object, or nil
	Wrapped    bool   // the tool's value is its member "result"
	Meta       map[string]any

	// Untouched says that gymd has encoded the result, and that no other code has seen it.
	// So it needs no check, and can't change before it is sent.
	Untouched bool
}

const wrapper = `{"result":`

// Wrap returns a value as the member "result" of an object, since MCP's structured content must be one.
func Wrap(value []byte) []byte {
	return append(append(append(make([]byte, 0, len(wrapper)+len(value)+1), wrapper...), value...), '}')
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

// AppendValue appends the value that the tool returned. It is derived, so that it follows whatever a transform changed.
func (r *ToolResult) AppendValue(dst []byte) []byte {
	if len(r.Structured) == 0 {
		return jsonx.AppendString(dst, r.Text())
	}
	if r.Wrapped && r.Untouched {
		return append(dst, r.Structured[len(wrapper):len(r.Structured)-1]...)
	} else if r.Wrapped {
		if value := jsonx.Member(r.Structured, "result"); value != nil {
			return append(dst, value...)
		}
	}
	return append(dst, r.Structured...)
}

// AppendJSON appends the result in the form that OpenEnv's clients read.
func (r *ToolResult) AppendJSON(dst []byte) ([]byte, error) {
	dst = append(slices.Grow(dst, 3*len(r.Structured)+128), `{"content":[`...)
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
	structured, meta := r.Structured, []byte("null")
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
	return append(r.AppendValue(append(dst, `,"data":`...)), `,"is_error":false}`...), nil
}

// AppendJSON appends the observation. An error displaces a result.
func (c *ToolCall) AppendJSON(dst []byte) (_ []byte, err error) {
	if c.Error != nil {
		c.Result = nil
		failure, err := jsonx.Marshal(c)
		return append(dst, failure...), err
	}
	if c.Result == nil {
		return nil, fmt.Errorf("the call of %q has neither a result nor an error", c.Name)
	}
	if len(c.Result.Structured) > 0 && !c.Result.Untouched {
		if err := jsonx.Members(c.Result.Structured, func(_, _ []byte) {}); err != nil {
			return nil, fmt.Errorf("structured content: %w", err)
		}
	}
	dst = jsonx.AppendString(append(dst, `{"tool_name":`...), c.Name)
	dst, err = c.Result.AppendJSON(append(dst, `,"error":null,"result":`...))
	return append(dst, '}'), err
}

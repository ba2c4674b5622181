package mcpprobe

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/cmdline/terminal"
	"github.com/gymd-dev/gymd/internal/mcpconn"
)

// A Report is what a server said. It has one of the last four fields. All its forms are safe to print.
type Report struct {
	Label     string   `json:"label,omitempty"`      // in the file that named the server
	TaskTools []string `json:"task_tools,omitempty"` // left out of Tools

	Server struct {
		Name    string `json:"name"`
		Version string `json:"version"`
	} `json:"server"`
	Transport mcpconn.Transport `json:"transport"`
	Revision  string            `json:"revision"`

	PingMillis *float64            `json:"ping_ms,omitzero"`
	Tools      []*mcp.Tool         `json:"tools,omitzero"`
	Result     *mcp.CallToolResult `json:"result,omitzero"`
	Error      *jsonrpc.Error      `json:"error,omitzero"` // the server refused the call
}

// Failed reports whether the tool failed, or the server refused to call it.
func (r *Report) Failed() bool { return r.Error != nil || (r.Result != nil && r.Result.IsError) }

// WriteJSON writes the report as one line.
func (r *Report) WriteJSON(w io.Writer) error {
	data, err := json.Marshal(r)
	if err == nil {
		_, err = fmt.Fprintln(w, terminal.JSON(data))
	}
	return err
}

// Heading returns a line with the server, the transport and the revision.
func (r *Report) Heading() string {
	name := strings.TrimSpace(cmp.Or(r.Server.Name, "a server with no name") + " " + r.Server.Version)
	heading := fmt.Sprintf("%s over %s, MCP %s", name, r.Transport, r.Revision)
	if r.Label != "" {
		heading = r.Label + ": " + heading
	}
	if r.TaskTools != nil {
		heading += fmt.Sprintf("; left out %q, which can be called only as MCP tasks", r.TaskTools)
	}
	return terminal.Line(heading) + "\n"
}

// Body returns the server's answer as lines of text.
func (r *Report) Body() string {
	var lines []string
	switch {
	case r.PingMillis != nil:
		lines = append(lines, fmt.Sprintf("answered in %.1f ms", *r.PingMillis))
	case r.Error != nil:
		lines = append(lines, fmt.Sprintf("%s (JSON-RPC error %d)", r.Error.Message, r.Error.Code))
	case r.Result != nil:
		lines = resultLines(r.Result)
	}
	for _, tool := range r.Tools {
		lines = append(lines, terminal.Line(signature(tool)))
		for line := range strings.Lines(strings.TrimSpace(tool.Description)) {
			lines = append(lines, strings.TrimRight("    "+line, " \r\n"))
		}
	}
	var body strings.Builder
	for _, line := range lines {
		body.WriteString(terminal.Text(strings.TrimSuffix(line, "\n")) + "\n")
	}
	return body.String()
}

func resultLines(result *mcp.CallToolResult) (lines []string) {
	for _, content := range result.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			lines = append(lines, text.Text)
			continue
		}
		var block struct{ Type string }
		data, _ := json.Marshal(content) // it was decoded from JSON
		_ = json.Unmarshal(data, &block)
		lines = append(lines, fmt.Sprintf("[%s content, which --json shows]", block.Type))
	}
	if lines == nil && result.StructuredContent != nil {
		data, _ := json.Marshal(result.StructuredContent) // likewise
		lines = append(lines, terminal.JSON(data))
	}
	return lines
}

// signature gives the required arguments first, as in add(n: integer, note?: string).
func signature(tool *mcp.Tool) string {
	schema, _ := tool.InputSchema.(map[string]any)
	properties, _ := schema["properties"].(map[string]any)
	required, _ := schema["required"].([]any)
	var first, rest []string
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if kind := typeName(properties[name]); slices.Contains(required, any(name)) {
			first = append(first, name+kind)
		} else {
			rest = append(rest, name+"?"+kind)
		}
	}
	return tool.Name + "(" + strings.Join(append(first, rest...), ", ") + ")"
}

func typeName(property any) string {
	schema, _ := property.(map[string]any)
	switch kind := schema["type"].(type) {
	case string:
		return ": " + kind
	case []any:
		return ": " + strings.ReplaceAll(strings.Trim(fmt.Sprint(kind), "[]"), " ", "|")
	}
	return ""
}

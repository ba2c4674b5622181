package agent

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// The kinds of failure beside the types of an [envcore.ToolError].
const (
	KindDenied      = "denied"
	KindLimit       = "limit"
	KindEpisodeOver = "episode_over"
)

var hints = map[string]string{
	envcore.ToolNotFound:    "Call one of the tools that you were given.",
	envcore.ToolInvalidArgs: "Send one JSON object that fits the tool's parameters.",
	envcore.ToolTimeout:     "Ask for less work in one call.",
	KindDenied:              "Don't repeat this call. Find another way, or say what you need.",
	KindLimit:               "Call no more tools. Answer with what you have.",
	KindEpisodeOver:         "Call no more tools.",
}

const defaultHint = "Read the message, and change the call or try another way."

// envelope is what a model reads of a failure.
func envelope(failure *envcore.ToolError) string {
	quote := func(text string) []byte { return jsonx.AppendString(nil, text) }
	return fmt.Sprintf(`{"ok":false,"error":{"kind":%s,"message":%s,"hint":%s}}`,
		quote(failure.Type), quote(failure.Message), quote(cmp.Or(hints[failure.Type], defaultHint)))
}

// outputText is what a model reads of a result. Binary content is described, since
// most models can't take it and its base64 would fill the context.
func outputText(result *envcore.ToolResult) string {
	var parts []string
	hasText := false
	for _, content := range result.Content {
		switch c := content.(type) {
		case *mcp.TextContent:
			parts, hasText = append(parts, c.Text), hasText || c.Text != ""
		case *mcp.ImageContent:
			parts = append(parts, notShown("image", c.MIMEType, c.Data))
		case *mcp.AudioContent:
			parts = append(parts, notShown("audio", c.MIMEType, c.Data))
		case *mcp.ResourceLink:
			parts = append(parts, strings.TrimSpace(fmt.Sprintf("[link to %s: %s] %s", c.URI, c.Name, c.Description)))
		case *mcp.EmbeddedResource:
			if r := c.Resource; r != nil && len(r.Blob) > 0 {
				parts = append(parts, notShown("resource "+r.URI, r.MIMEType, r.Blob))
			} else if r != nil {
				parts = append(parts, fmt.Sprintf("[resource %s]\n%s", r.URI, r.Text))
			}
		}
	}
	if !hasText && len(result.StructuredContent) > 0 {
		parts = append(parts, string(result.StructuredContent))
	}
	text := strings.Join(parts, "\n")
	if !hasText {
		text = strings.TrimSpace(text)
	}
	return cmp.Or(text, `{"ok":true}`) // some endpoints refuse an empty output
}

func notShown(what, mimeType string, data []byte) string {
	return fmt.Sprintf("[%s not shown: %s, %d bytes]", what, cmp.Or(mimeType, "unknown type"), len(data))
}

package agent

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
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

// imageTypes are those that models take.
var imageTypes = []string{"image/png", "image/jpeg", "image/webp", "image/gif"}

// setResult gives a call its output, and the images that go with it.
func (c *Call) setResult(result *envcore.ToolResult) {
	c.Output = outputText(result, func(mimeType string, data []byte) string {
		if !slices.Contains(imageTypes, mimeType) {
			return imageNotShown(mimeType, data)
		}
		c.images = append(c.images, "data:"+mimeType+";base64,"+base64.StdEncoding.EncodeToString(data))
		return fmt.Sprintf("[image: %s, %d bytes]", mimeType, len(data))
	})
	if c.hasImages() {
		c.outputWithoutImages = outputText(result, imageNotShown)
	}
}

func (c Call) hasImages() bool { return len(c.images) > 0 }

func (c *Call) hideImages() {
	if c.hasImages() {
		c.Output, c.images = c.outputWithoutImages, nil
	}
}

// MissedImages reports whether a tool returned an image that the model was only told of.
// It goes by the outputs, so that it also holds for a run that was read from a file.
func (r Result) MissedImages() bool {
	missed := func(call Call) bool { return strings.Contains(call.Output, "[image not shown: ") }
	return slices.ContainsFunc(r.Trace, func(round Round) bool { return slices.ContainsFunc(round.Calls, missed) })
}

// outputText is what a model reads of a result. Binary content is described, since
// its base64 would fill the context. image gives the text that stands for an image.
func outputText(result *envcore.ToolResult, image func(mimeType string, data []byte) string) string {
	var parts []string
	hasText := false
	for _, content := range result.Content {
		switch c := content.(type) {
		case *mcp.TextContent:
			parts, hasText = append(parts, c.Text), hasText || c.Text != ""
		case *mcp.ImageContent:
			parts = append(parts, image(c.MIMEType, c.Data))
		case *mcp.AudioContent:
			parts = append(parts, notShown("audio", c.MIMEType, c.Data))
		case *mcp.ResourceLink:
			parts = append(parts, strings.TrimSpace(fmt.Sprintf("[link to %s: %s] %s", c.URI, c.Name, c.Description)))
		case *mcp.EmbeddedResource:
			if r := c.Resource; r != nil && len(r.Blob) > 0 && strings.HasPrefix(r.MIMEType, "image/") {
				parts = append(parts, fmt.Sprintf("[resource %s]\n%s", r.URI, image(r.MIMEType, r.Blob)))
			} else if r != nil && len(r.Blob) > 0 {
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

func imageNotShown(mimeType string, data []byte) string { return notShown("image", mimeType, data) }

func notShown(what, mimeType string, data []byte) string {
	return fmt.Sprintf("[%s not shown: %s, %d bytes]", what, cmp.Or(mimeType, "unknown type"), len(data))
}

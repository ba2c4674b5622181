package main

import (
	"context"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/envcore"
)

// typedTools are those that need nothing from the MCP request or its session.
var typedTools = envcore.Tools(
	constantTool("test_simple_text", "Return a text.", "A plain text."),
	constantTool("test_image_content", "Return an image.", reply(pixel())),
	constantTool("test_audio_content", "Return a sound.", reply(&mcp.AudioContent{MIMEType: "audio/wav", Data: []byte(emptyWAV)})),
	constantTool("test_embedded_resource", "Return a resource.", reply(embedded("test://embedded-resource"))),
	constantTool("test_multiple_content_types", "Return a text, an image and a resource.",
		reply(text("Two more follow."), pixel(), embedded("test://mixed-content-resource"))),
	envcore.Tool("test_error_handling", "Fail.", (*fixture).fail),
	envcore.Tool("test_tool_with_progress", "Report progress three times.", (*fixture).progress),
)

func constantTool[Out any](name, description string, out Out) envcore.ToolDef {
	return envcore.Tool(name, description, func(*fixture, context.Context, envcore.Empty) (Out, error) { return out, nil })
}

func (*fixture) fail(context.Context, envcore.Empty) (string, error) {
	return "", errors.New("this tool always fails")
}

func (*fixture) progress(ctx context.Context, _ envcore.Empty) (string, error) {
	for _, percent := range []float64{0, 50, 100} {
		envcore.Progress(ctx, percent, 100, "")
	}
	return "Finished.", nil
}

//nolint:staticcheck // the suite requires logging, which is deprecated
package main

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func addNotifyingTools(server *mcp.Server) {
	addRawTool(server, "test_tool_with_logging", "Log three messages.", logThrice)
	addRawTool(server, "test_logging_tool", "Log three messages.", logThrice)

	// Replacing an entry announces a change, and leaves the list as other scenarios expect it.
	var replaceTool mcp.ToolHandler
	replaceTool = func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		addRawTool(server, "test_trigger_tool_change", "Announce a change of the tools.", replaceTool)
		return reply(text("Announced.")), nil
	}
	addRawTool(server, "test_trigger_tool_change", "Announce a change of the tools.", replaceTool)
	addRawTool(server, "test_trigger_prompt_change", "Announce a change of the prompts.", func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		addPrompts(server)
		return reply(text("Announced.")), nil
	})
}

func logThrice(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	for _, message := range []string{"started", "halfway", "finished"} {
		if err := req.Session.Log(ctx, &mcp.LoggingMessageParams{Level: "info", Data: message}); err != nil {
			return nil, err
		}
	}
	return reply(text("Logged.")), nil
}

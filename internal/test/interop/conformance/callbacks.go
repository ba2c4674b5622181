//nolint:staticcheck // the suite requires sampling, which is deprecated
package main

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// addCallbackTools adds the tools that send the client a request in the middle of a
// call, as revisions before 2026-07-28 allow.
func addCallbackTools(server *mcp.Server) {
	mcp.AddTool(server, &mcp.Tool{Name: "test_sampling", Description: "Ask the client's model."}, sample)
	mcp.AddTool(server, &mcp.Tool{Name: "test_elicitation", Description: "Ask who the user is."}, identifyUser)
	addRawTool(server, "test_elicitation_sep1034_defaults", "Show a form with a default of each type.", showForm(formWithDefaults()))
	addRawTool(server, "test_elicitation_sep1330_enums", "Show a form with each kind of choice.", showForm(formWithEnums()))
}

func sample(ctx context.Context, req *mcp.CallToolRequest, args arguments) (*mcp.CallToolResult, any, error) {
	answer, err := req.Session.CreateMessage(ctx, askModel(args["prompt"]))
	if err != nil {
		return nil, nil, err
	}
	return reply(answer.Content), nil, nil
}

func identifyUser(ctx context.Context, req *mcp.CallToolRequest, args arguments) (*mcp.CallToolResult, any, error) {
	fields := object{"username": object{"type": "string"}, "email": object{"type": "string"}}
	result, err := showForm(form(args["message"], fields, "username", "email"))(ctx, req)
	return result, nil, err
}

func showForm(form *mcp.ElicitParams) mcp.ToolHandler {
	return func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		answer, err := req.Session.Elicit(ctx, new(*form))
		if err != nil {
			return nil, err
		}
		return reply(text("%s: %v", answer.Action, answer.Content)), nil
	}
}

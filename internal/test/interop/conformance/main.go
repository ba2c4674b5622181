// Conformance serves the environment that MCP's official conformance suite expects, with
// the flags of gymd serve. It uses only what an outside author can.
//
// The suite fixes the names of tools, resources and prompts, and a few words in their replies.
package main

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/server/cli"
)

type fixture struct{ envcore.MCPEnvironment }

func (*fixture) Reset(context.Context, envcore.ResetOptions) (envcore.Result[envcore.Empty], error) {
	return envcore.Result[envcore.Empty]{}, nil
}

func newServer(envcore.Mode) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "conformance", Version: "1.0.0"}, &mcp.ServerOptions{
		CompletionHandler: complete,
		// The resources never change, so there is nothing to keep track of.
		SubscribeHandler:   func(context.Context, *mcp.SubscribeRequest) error { return nil },
		UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
	})
	addResources(server)
	addPrompts(server)
	addNotifyingTools(server)
	addCallbackTools(server)
	addInputRequiredTools(server)
	return server
}

func main() {
	cli.Main(envcore.MustDefine(envcore.Zero[fixture], envcore.Spec{
		Name: "conformance", Stateless: true, Tools: typedTools, Server: newServer,
	}))
}

func addRawTool(server *mcp.Server, name, description string, handler mcp.ToolHandler) {
	server.AddTool(&mcp.Tool{Name: name, Description: description, InputSchema: object{"type": "object"}}, handler)
}

package main

import (
	"context"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/bench"
)

type echoInput struct {
	Message string `json:"message" jsonschema:"the text to return"`
}

type echoOutput struct {
	Result string `json:"result"`
}

// echoMessage sets the content itself, so that its reply is the same as gymd's.
func echoMessage(_ context.Context, _ *mcp.CallToolRequest, in echoInput) (*mcp.CallToolResult, echoOutput, error) {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: in.Message}}}, echoOutput{in.Message}, nil
}

// bareSDK is the echo tool as one would serve it without gymd: a typed tool of the
// official SDK, with no option but the one that the sessionless revision needs.
func bareSDK() http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "echo", Version: "1.0.0"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "echo_message", Description: "Return the message unchanged."}, echoMessage)
	getServer := func(*http.Request) *mcp.Server { return server }
	stateful := mcp.NewStreamableHTTPHandler(getServer, nil)
	stateless := mcp.NewStreamableHTTPHandler(getServer, &mcp.StreamableHTTPOptions{Stateless: true})

	mux := http.NewServeMux()
	mux.HandleFunc("/health", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Protocol-Version") == bench.SessionlessRevision {
			stateless.ServeHTTP(w, r)
		} else {
			stateful.ServeHTTP(w, r)
		}
	})
	return mux
}

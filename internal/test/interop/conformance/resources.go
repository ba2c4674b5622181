package main

import (
	"context"
	"path"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func addResources(server *mcp.Server) {
	for _, contents := range []mcp.ResourceContents{
		{URI: "test://static-text", MIMEType: "text/plain", Text: "A text that never changes."},
		{URI: "test://static-binary", MIMEType: "image/png", Blob: pixel().Data},
		{URI: "test://watched-resource", MIMEType: "text/plain", Text: "A text to subscribe to."},
	} {
		resource := &mcp.Resource{URI: contents.URI, Name: path.Base(contents.URI), MIMEType: contents.MIMEType, Description: "Fixed content."}
		server.AddResource(resource, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{new(contents)}}, nil
		})
	}
	server.AddResourceTemplate(&mcp.ResourceTemplate{URITemplate: "test://template/{id}/data", Name: "record", Description: "A text that holds its id."}, readRecord)
}

func readRecord(_ context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: req.Params.URI, MIMEType: "text/plain", Text: "The record at " + req.Params.URI}}}, nil
}

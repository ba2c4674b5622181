package envcore

import (
	"cmp"
	"context"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A toolbox is the MCP server of one kind in one mode. All sessions share it, and
// its handlers find their instance through the context.
type toolbox struct {
	server *mcp.Server

	// peer stands for callers that are not MCP clients, since the SDK's handlers
	// need a session. It is closed, so it costs no goroutine.
	peer *mcp.ServerSession

	// registry is the server's handler below the kind's middleware.
	registry mcp.MethodHandler
}

func newToolbox(k *Kind, mode Mode) (*toolbox, error) {
	box := &toolbox{server: mcp.NewServer(
		&mcp.Implementation{Name: k.spec.Name, Version: cmp.Or(k.spec.Version, "0.0.0")},
		&mcp.ServerOptions{Instructions: k.spec.Description},
	)}
	box.registry = box.handler()
	for _, d := range k.spec.Tools {
		if d.offeredIn(mode) {
			box.server.AddTool(&d.tool, d.handle)
		}
	}
	box.server.AddReceivingMiddleware(k.spec.Middleware...)

	transport, _ := mcp.NewInMemoryTransports()
	var err error
	if box.peer, err = box.server.Connect(context.Background(), transport, nil); err != nil {
		return nil, fmt.Errorf("starting the MCP server: %w", err)
	}
	return box, box.peer.Close()
}

// handler returns the server's outermost handler, with all the middleware added so far.
// Calling it directly costs a tenth of a round trip through an in-memory transport.
// The SDK doesn't document this use, so TestMiddlewareSeesEveryCall pins it.
func (box *toolbox) handler() (h mcp.MethodHandler) {
	box.server.AddReceivingMiddleware(func(outermost mcp.MethodHandler) mcp.MethodHandler {
		h = outermost
		return outermost
	})
	return h
}

// list reads every page of the tools that h offers.
func (box *toolbox) list(ctx context.Context, h mcp.MethodHandler) ([]*mcp.Tool, error) {
	tools := []*mcp.Tool{}
	for cursor := ""; ; {
		res, err := h(ctx, "tools/list", &mcp.ListToolsRequest{Session: box.peer, Params: &mcp.ListToolsParams{Cursor: cursor}})
		if err != nil {
			return nil, err
		}
		page, _ := res.(*mcp.ListToolsResult)
		if page == nil {
			return nil, fmt.Errorf("tools/list returned a %T", res)
		}
		tools = append(tools, page.Tools...)
		if cursor = page.NextCursor; cursor == "" {
			return tools, nil
		}
	}
}

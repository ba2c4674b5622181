package envcore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/driver"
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

	// exposed says that an author has had the server, and so may have added middleware or tools.
	exposed atomic.Bool

	// names maps each tool's name, and each alias, to the name.
	names map[string]string
}

// buildRouters makes the kind's MCP server for each mode, with the given tools.
func buildRouters(kind *driver.Kind, spec *Spec, tools []ToolDef) error {
	var box *toolbox
	for _, mode := range modes {
		var server *mcp.Server
		if spec.Server != nil {
			server = spec.Server(mode)
		} else {
			server = mcp.NewServer(
				&mcp.Implementation{Name: spec.Name, Version: cmp.Or(spec.Version, "0.0.0")},
				&mcp.ServerOptions{Instructions: spec.Description},
			)
		}
		switch {
		case server == nil:
			return fmt.Errorf("the spec's Server returned nil for %v", mode)
		case box == nil || box.server != server:
			box = &toolbox{server: server, names: map[string]string{}}
			box.exposed.Store(spec.Server != nil || len(spec.Middleware) > 0)
			if err := box.fill(tools, mode, spec.Middleware); err != nil {
				return err
			}
		case slices.ContainsFunc(tools, func(d ToolDef) bool { return d.only != nil }):
			return errors.New("tools differ by mode, so the spec's Server must return another server for each")
		}
		kind.Routers[mode] = &router{toolbox: box, kind: kind, transforms: spec.Transforms}
	}
	return nil
}

func (box *toolbox) fill(tools []ToolDef, mode Mode, middleware []mcp.Middleware) error {
	transport, _ := mcp.NewInMemoryTransports()
	// For an older client the SDK would itself run a tool again that asks for input.
	modern := mcp.ServerSessionState{InitializeParams: &mcp.InitializeParams{ProtocolVersion: "2026-07-28"}, NegotiatedProtocolVersion: "2026-07-28"}
	var err error
	if box.peer, err = box.server.Connect(context.Background(), transport, &mcp.ServerSessionOptions{State: &modern}); err == nil {
		err = box.peer.Close()
	}
	if err != nil {
		return fmt.Errorf("starting the MCP server: %w", err)
	}
	box.registry = box.handler(false)
	brought, err := box.listTools(context.Background(), box.registry)
	if err != nil {
		return fmt.Errorf("listing the MCP server's tools: %w", err)
	}
	all := slices.Clone(tools)
	for _, tool := range brought {
		d := toolDef(driver.Tool{Tool: *tool})
		d.only = &mode
		all = append(all, d)
	}
	if err := checkTools(all, nil); err != nil {
		return err
	}
	for _, d := range all {
		if !d.offeredIn(mode) {
			continue
		}
		tool := d.tool()
		if box.names[tool.Name] = tool.Name; tool.Run != nil {
			box.server.AddTool(&tool.Tool, handlerOf(tool))
		}
		for _, alias := range tool.Aliases {
			box.names[alias] = cmp.Or(box.names[alias], tool.Name) // a tool's own name wins
		}
	}
	box.server.AddReceivingMiddleware(middleware...)
	return nil
}

func (box *toolbox) Server() *mcp.Server        { return box.server }
func (box *toolbox) Resolve(name string) string { return box.names[name] }

func (box *toolbox) Handle(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
	return box.handler(!box.exposed.Load())(ctx, method, req)
}

// handler returns the server's outermost handler, with all the middleware added so far.
// Calling it directly costs a tenth of a round trip through an in-memory transport.
// The SDK doesn't document this use, so TestMiddlewareSeesEveryCall pins it.
func (box *toolbox) handler(private bool) (h mcp.MethodHandler) {
	if private { // there is none, and the server's mutex can be spared
		return box.registry
	}
	box.server.AddReceivingMiddleware(func(outermost mcp.MethodHandler) mcp.MethodHandler {
		h = outermost
		return outermost
	})
	return h
}

// listTools reads every page of the tools that h offers.
func (box *toolbox) listTools(ctx context.Context, h mcp.MethodHandler) ([]*mcp.Tool, error) {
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

// find returns a registered tool, or nil. It is slow, and serves only to explain failures.
func (box *toolbox) find(ctx context.Context, name string) *mcp.Tool {
	tools, _ := box.listTools(ctx, box.registry) // it worked at Define
	if i := slices.IndexFunc(tools, func(t *mcp.Tool) bool { return t.Name == name }); i >= 0 {
		return tools[i]
	}
	return nil
}

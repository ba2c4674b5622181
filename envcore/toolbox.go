package envcore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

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

	aliases        map[string]string
	hasOwnCodeTool bool
}

// buildToolboxes makes the kind's server for each mode, with the given tools.
func (k *Kind) buildToolboxes(tools []ToolDef) error {
	for _, mode := range modes {
		var server *mcp.Server
		if k.spec.Server != nil {
			server = k.spec.Server(mode)
		} else {
			server = mcp.NewServer(
				&mcp.Implementation{Name: k.spec.Name, Version: cmp.Or(k.spec.Version, "0.0.0")},
				&mcp.ServerOptions{Instructions: k.spec.Description},
			)
		}
		switch first := k.toolboxes[0]; {
		case server == nil:
			return fmt.Errorf("the spec's Server returned nil for %v", mode)
		case first == nil || first.server != server:
			box := &toolbox{server: server}
			if err := box.fill(tools, mode, k.spec.Middleware); err != nil {
				return err
			}
			k.toolboxes[mode] = box
		case slices.ContainsFunc(tools, func(d ToolDef) bool { return d.only != nil }):
			return errors.New("tools differ by mode, so the spec's Server must return another server for each")
		default:
			k.toolboxes[mode] = first
		}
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
	box.registry = box.handler()
	brought, err := box.list(context.Background(), box.registry)
	if err != nil {
		return fmt.Errorf("listing the MCP server's tools: %w", err)
	}
	all := slices.Clone(tools)
	for _, tool := range brought {
		all = append(all, ToolDef{tool: *tool, only: &mode})
	}
	if err := checkTools(all, nil); err != nil {
		return err
	}
	all = slices.DeleteFunc(all, func(d ToolDef) bool { return !d.offeredIn(mode) })
	box.aliases = map[string]string{}
	for _, d := range all {
		if d.run != nil {
			box.server.AddTool(&d.tool, d.handle)
		}
		for _, alias := range d.aliases {
			box.aliases[alias] = d.tool.Name
		}
	}
	for _, d := range all { // a tool's own name wins
		delete(box.aliases, d.tool.Name)
		box.hasOwnCodeTool = box.hasOwnCodeTool || d.tool.Name == codeToolName
	}
	box.server.AddReceivingMiddleware(middleware...)
	return nil
}

// gateCode identifies a handler that is a gate, as functions can't be compared.
var gateCode uintptr

func init() { gateCode = reflect.ValueOf(new(gate).handle).Pointer() }

// handler returns the server's outermost handler, with all the middleware added so far.
// Calling it directly costs a tenth of a round trip through an in-memory transport.
// The SDK doesn't document this use, so TestMiddlewareSeesEveryCall pins it.
//
// It also puts a gate outside any middleware that is new, so that all middleware
// runs inside the step path, whatever the transport.
func (box *toolbox) handler() (h mcp.MethodHandler) {
	box.server.AddReceivingMiddleware(func(outermost mcp.MethodHandler) mcp.MethodHandler {
		if h = outermost; reflect.ValueOf(h).Pointer() != gateCode {
			h = (&gate{server: box.server, next: h}).handle
		}
		return h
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

// find returns a registered tool, or nil. It is slow, and serves only to explain failures.
func (box *toolbox) find(ctx context.Context, name string) *mcp.Tool {
	tools, _ := box.list(ctx, box.registry) // it worked at Define
	if i := slices.IndexFunc(tools, func(t *mcp.Tool) bool { return t.Name == name }); i >= 0 {
		return tools[i]
	}
	return nil
}

func (s *session) toolbox() *toolbox { return s.kind.toolboxes[s.mode] }
func (c *call) toolbox() *toolbox    { return c.session.toolbox() }

// withoutForbidden drops tools that were added straight to the MCP server under a
// name that registration would have refused. The SDK has no hook to refuse them.
func (s *session) withoutForbidden(tools []*mcp.Tool) []*mcp.Tool {
	return slices.DeleteFunc(slices.Clone(tools), func(tool *mcp.Tool) bool {
		err := checkToolNames([]string{tool.Name})
		if err != nil {
			s.log().Error("removed a tool", "error", err)
			s.toolbox().server.RemoveTools(tool.Name)
		}
		return err != nil
	})
}

package engine

import (
	"context"
	"reflect"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
)

// MCPServer returns the server that a transport connects standard MCP clients to, with an [Agent]'s context.
// A transport calls it for each message, so that middleware which an author has just added runs inside the step path too.
func MCPServer(kind *envcore.Kind, mode envcore.Mode) *mcp.Server {
	server := driver.Reveal(kind).Routers[mode].Server()
	server.AddReceivingMiddleware(func(outermost mcp.MethodHandler) mcp.MethodHandler {
		if isGate(outermost) {
			return outermost
		}
		return (&gate{server: server, next: outermost}).handle
	})
	return server
}

// isGate compares code, since Go can't compare functions and the SDK doesn't say when middleware is added.
func isGate(h mcp.MethodHandler) bool {
	return reflect.ValueOf(h).Pointer() == reflect.ValueOf(new(gate).handle).Pointer()
}

// A gate is the outermost handler of an MCP server. It sends a client's requests
// into the step path, which then calls the handlers below.
type gate struct {
	server *mcp.Server
	next   mcp.MethodHandler
}

func (g *gate) handle(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
	if c := callFrom(ctx); c != nil && c.session.router.Server() == g.server {
		return g.next(ctx, method, req)
	}
	a, _ := ctx.Value(agentKey{}).(*Agent)
	if a == nil || a.session.router.Server() != g.server {
		return g.next(ctx, method, req) // the author serves it in some other way too
	}
	x := &exchange{Exchange: driver.Exchange{Request: req}, agent: a, method: method}
	switch method {
	case "tools/call":
		return a.callTool(ctx, x)
	case "tools/list", "resources/list", "resources/templates/list", "prompts/list", "resources/read", "prompts/get", "completion/complete":
	default: // these may last for hours, or come while a tool waits for them
		if x.pass(ctx, g.next); x.failure == nil {
			return x.Result, x.Err
		}
		ctx = context.WithoutCancel(ctx)
	}
	if _, err := a.session.doAside(ctx, request{Request: Request{Op: opRead, Header: x.header()}, exchange: x}); err != nil {
		return nil, toAgent(err)
	}
	return x.Result, x.Err
}

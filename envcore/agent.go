package envcore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/engine"
)

// An agent is the [engine.Agent] of one episode.
type agent struct {
	session *session
	resets  int
}

func (s *session) NewAgent() engine.Agent {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &agent{session: s, resets: s.resets}
}

func (a *agent) Revoked() bool {
	a.session.mu.Lock()
	defer a.session.mu.Unlock()
	return a.session.closed || a.resets != a.session.resets
}

type agentKey struct{}

func (a *agent) Context(parent context.Context) context.Context {
	return context.WithValue(parent, agentKey{}, a)
}

// An exchange is a standard MCP request on its way through the step path.
type exchange struct {
	agent  *agent
	method string
	req    mcp.Request

	// client ends if the client cancels. Only a tool's body may see that: anywhere else
	// it would cause a fault, and an agent could void an episode that it is losing.
	client context.Context

	// failure is a fault from outside the step path, which the episode must still show.
	failure *Error

	// What the MCP server answered, which is read only once the call has committed.
	result mcp.Result
	err    error
}

// header is nil over SSE and stdio.
func (x *exchange) header() map[string][]string {
	if extra := x.req.GetExtra(); extra != nil {
		return extra.Header
	}
	return nil
}

// A gate is the outermost handler of an MCP server. It sends a client's requests
// into the step path, which then calls the handlers below.
type gate struct {
	server *mcp.Server
	next   mcp.MethodHandler
}

func (g *gate) handle(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
	if c := callFrom(ctx); c != nil && c.toolbox().server == g.server {
		return g.next(ctx, method, req)
	}
	a, _ := ctx.Value(agentKey{}).(*agent)
	if a == nil || a.session.toolbox().server != g.server {
		return g.next(ctx, method, req) // the author serves it in some other way too
	}
	x := &exchange{agent: a, method: method, req: req}
	switch method {
	case "tools/call":
		return a.callTool(ctx, x)
	case "tools/list", "resources/list", "resources/templates/list", "prompts/list", "resources/read", "prompts/get", "completion/complete":
	default: // these may last for hours, or come while a tool waits for them
		if x.pass(ctx, g.next); x.failure == nil {
			return x.result, x.err
		}
		ctx = context.WithoutCancel(ctx)
	}
	if _, err := a.session.doAside(ctx, request{Request: engine.Request{Op: opRead, Header: x.header()}, exchange: x}); err != nil {
		return nil, toAgent(err)
	}
	return x.result, x.err
}

// pass runs a request outside the step path, and notes a fault.
func (x *exchange) pass(ctx context.Context, next mcp.MethodHandler) {
	defer func() {
		if r := recover(); r != nil { // the SDK would let it end the process
			x.failure = x.agent.session.panicked(r)
		}
	}()
	if x.result, x.err = next(ctx, x.method, x.req); faultIn(x.err) != nil {
		x.failure = asFault(x.err)
	}
}

// read runs a handler that may look at the instance. It is not a step.
func (c *call) read(x *exchange) error {
	if x.failure != nil {
		return x.failure
	}
	if !strings.HasSuffix(x.method, "/list") {
		if err := c.admitRead(); err != nil {
			return err
		}
	}
	if x.result, x.err = c.toolbox().handler()(c, x.method, x.req); faultIn(x.err) != nil {
		return asFault(x.err)
	}
	if page, _ := x.result.(*mcp.ListToolsResult); page != nil {
		shown := *page
		shown.Tools = c.session.withoutForbidden(page.Tools)
		if c.session.offersCodeTool() && page.NextCursor == "" {
			all, err := c.ownTools()
			if err != nil {
				return err
			}
			shown.Tools = append(shown.Tools, codeTool(all))
		}
		x.result = &shown
	} else if resource, _ := x.result.(*mcp.ReadResourceResult); resource != nil && !c.session.kind.spec.Stateless {
		own := *resource
		own.CacheScope = "private" // it may show this instance
		x.result = &own
	}
	return nil
}

func (c *call) admitRead() error {
	if c.episode.instanceLost && c.session.mode == Simulation {
		return c.episode.overError()
	} else if c.episode.instanceLost {
		c.episode = episode{restarted: true}
	}
	return c.startDefaultEpisode()
}

// callTool builds the client's reply from the observation alone, never from the reward or metadata.
func (a *agent) callTool(ctx context.Context, x *exchange) (mcp.Result, error) {
	req := x.req.(*mcp.CallToolRequest)
	call := engine.Request{Op: engine.OpCallTool, Tool: req.Params.Name, Data: req.Params.Arguments, Header: x.header()}
	out, err := a.session.doAside(ctx, request{Request: call, exchange: x})
	if e, ok := errors.AsType[*Error](err); ok && e.Reason == ReasonEpisodeDone {
		return failedCall("the episode is over", mcp.Meta{metaEnded: true}), nil // a model should read this
	} else if err != nil {
		return nil, toAgent(err)
	}
	meta := mcp.Meta{}
	if out.Done {
		meta[metaEnded] = true
	}
	if failure := toolOf(&out).Error; failure != nil {
		if failure.Type == ToolNotFound {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: failure.Message, Data: []byte(`{"error_type":"tool_not_found"}`)}
		}
		if rpc, ok := errors.AsType[*jsonrpc.Error](x.err); ok { // a raw handler speaks the protocol itself
			return nil, &jsonrpc.Error{Code: rpc.Code, Message: failure.Message, Data: rpc.Data}
		}
		meta[metaErrorType] = failure.Type
		return failedCall(failure.Message, meta), nil
	}
	var res mcp.CallToolResult
	if own, _ := x.result.(*mcp.CallToolResult); own != nil && asksForInput(own) {
		res = *own // the SDK writes to the result, and the handler may share it
		return &res, nil
	}
	result := toolOf(&out).Result
	maps.Copy(meta, result.Meta)
	res.Content, res.Meta = append([]mcp.Content{}, result.Content...), meta
	if len(result.StructuredContent) > 0 {
		res.StructuredContent = result.StructuredContent
	}
	return &res, nil
}

// The keys that gymd adds to the _meta of a tool's result.
const (
	metaStarted   = "gymd/episode_started"
	metaEnded     = "gymd/episode_ended"
	metaErrorType = "gymd/error_type"
)

func failedCall(text string, meta mcp.Meta) *mcp.CallToolResult {
	return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: text}}, Meta: meta}
}

func toAgent(err error) error {
	e, ok := errors.AsType[*Error](err)
	if !ok {
		return err // the client's own cancellation
	}
	e = e.Redacted()
	data := fmt.Appendf(nil, `{"code":%q,"reason":%q,"fault":%t}`, e.Code, e.Reason, e.Fault)
	return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: e.Message, Data: data}
}

// Progress tells an MCP client that asked for it how far a tool has got. total is 0 if unknown.
// With any other caller it does nothing.
func Progress(ctx context.Context, progress, total float64, message string) {
	if report := mustCall(ctx).progress(ctx); report != nil {
		report(progress, total, message)
	}
}

// progress returns nil unless an MCP client has asked for it.
func (c *call) progress(ctx context.Context) func(progress, total float64, message string) {
	if c.exchange == nil {
		return nil
	}
	req, ok := c.exchange.req.(*mcp.CallToolRequest)
	if !ok || req.Params.GetProgressToken() == nil {
		return nil
	}
	return func(progress, total float64, message string) {
		_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ // a client that has left must not fail the step
			ProgressToken: req.Params.GetProgressToken(), Progress: progress, Total: total, Message: message,
		})
	}
}

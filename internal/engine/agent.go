package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
)

// An Agent is what a standard MCP client may do with a session: call its tools, and
// read resources and prompts. It ends at the session's next reset, so that a late call
// never lands in another episode.
type Agent struct {
	session *Session
	resets  int
}

// NewAgent returns an agent for the current episode. In production mode, where
// episodes follow one another with no reset, it lasts as long as the session.
func (s *Session) NewAgent() *Agent {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &Agent{session: s, resets: s.resets}
}

// Resets returns how often the session had been reset when the agent was made.
func (a *Agent) Resets() int { return a.resets }

// Revoked reports whether the session has been reset or closed.
func (a *Agent) Revoked() bool {
	a.session.mu.Lock()
	defer a.session.mu.Unlock()
	return a.session.closed || a.resets != a.session.resets
}

type agentKey struct{}

// Context returns a context for the kind's MCP server. Requests of an MCP connection that is
// made with it, or of an HTTP request that carries it, go through the agent's session.
func (a *Agent) Context(parent context.Context) context.Context {
	return context.WithValue(parent, agentKey{}, a)
}

// An exchange is a standard MCP request on its way through the step path.
type exchange struct {
	driver.Exchange // its Result and Err are read only once the call has committed
	agent           *Agent
	method          string

	// client ends if the client cancels. Only a tool's body may see that: anywhere else
	// it would cause a fault, and an agent could void an episode that it is losing.
	client context.Context

	// failure is a fault from outside the step path, which the episode must still show.
	failure *envcore.Error
}

// header is nil over SSE and stdio.
func (x *exchange) header() map[string][]string {
	if extra := x.Request.GetExtra(); extra != nil {
		return extra.Header
	}
	return nil
}

// pass runs a request outside the step path, and notes a fault.
func (x *exchange) pass(ctx context.Context, next mcp.MethodHandler) {
	defer func() {
		if r := recover(); r != nil { // the SDK would let it end the process
			x.failure = x.agent.session.panicked(r)
		}
	}()
	if x.Result, x.Err = next(ctx, x.method, x.Request); holdsFault(x.Err) {
		x.failure = asFault(x.Err)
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
	if x.Result, x.Err = c.session.router.Handle(c.context(), x.method, x.Request); holdsFault(x.Err) {
		return asFault(x.Err)
	}
	if page, _ := x.Result.(*mcp.ListToolsResult); page != nil {
		shown := *page
		shown.Tools = c.session.withoutForbidden(page.Tools)
		if c.session.offersCodeTool() && page.NextCursor == "" {
			all, err := c.ownTools()
			if err != nil {
				return err
			}
			shown.Tools = append(shown.Tools, codeTool(all))
		}
		x.Result = &shown
	} else if resource, _ := x.Result.(*mcp.ReadResourceResult); resource != nil && !c.session.spec.Stateless {
		own := *resource
		own.CacheScope = "private" // it may show this instance
		x.Result = &own
	}
	return nil
}

func (c *call) admitRead() error {
	if c.episode.instanceLost && c.session.opts.Mode == envcore.Simulation {
		return c.episode.overError()
	} else if c.episode.instanceLost {
		c.episode = episode{restarted: true}
	}
	return c.startDefaultEpisode()
}

// callTool builds the client's reply from the observation alone, never from the reward or metadata.
func (a *Agent) callTool(ctx context.Context, x *exchange) (mcp.Result, error) {
	req := x.Request.(*mcp.CallToolRequest)
	call := Request{Op: OpCallTool, Tool: req.Params.Name, Data: req.Params.Arguments, Header: x.header()}
	out, err := a.session.doAside(ctx, request{Request: call, exchange: x})
	if e, ok := errors.AsType[*envcore.Error](err); ok && e.Reason == envcore.ReasonEpisodeDone {
		return failedCall("the episode is over", mcp.Meta{metaEnded: true}), nil // a model should read this
	} else if ok && e.Reason == envcore.ReasonNoReset && a.session.opts.RequireReset {
		return failedCall("no episode has been started for this connection, so no tool can run: connect to the agent_url of an episode that has been reset", nil), nil
	} else if ok && e.Reason == envcore.ReasonNoReset {
		return failedCall("this call was not graded, since you have not seen this session's task: call get_task, and then answer that task", nil), nil
	} else if err != nil {
		return nil, toAgent(err)
	}
	meta := mcp.Meta{}
	if out.Done {
		meta[metaEnded] = true
	}
	if failure := out.ToolCall.Error; failure != nil {
		if failure.Type == envcore.ToolNotFound {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: failure.Message, Data: []byte(`{"error_type":"tool_not_found"}`)}
		}
		if rpc, ok := errors.AsType[*jsonrpc.Error](x.Err); ok { // a raw handler speaks the protocol itself
			return nil, &jsonrpc.Error{Code: rpc.Code, Message: failure.Message, Data: rpc.Data}
		}
		meta[metaErrorType] = failure.Type
		return failedCall(failure.Message, meta), nil
	}
	var res mcp.CallToolResult
	if own, _ := x.Result.(*mcp.CallToolResult); own != nil && driver.AsksForInput(own) {
		res = *own // the SDK writes to the result, and the handler may share it
		return &res, nil
	}
	result := out.ToolCall.Result
	maps.Copy(meta, result.Meta)
	res.Content, res.Meta = append([]mcp.Content{}, result.Content...), meta
	if len(result.Structured) > 0 {
		res.StructuredContent = json.RawMessage(result.Structured)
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
	e, ok := errors.AsType[*envcore.Error](err)
	if !ok {
		return err // the client's own cancellation
	}
	e = e.Redacted()
	data := fmt.Appendf(nil, `{"code":%q,"reason":%q,"fault":%t}`, e.Code, e.Reason, e.Fault)
	return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: e.Message, Data: data}
}

// progress returns nil unless an MCP client has asked for it.
func (x *exchange) progress(ctx context.Context) func(progress, total float64, message string) {
	if x == nil {
		return nil
	}
	req, ok := x.Request.(*mcp.CallToolRequest)
	if !ok || req.Params.GetProgressToken() == nil {
		return nil
	}
	return func(progress, total float64, message string) {
		_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ // a client that has left must not fail the step
			ProgressToken: req.Params.GetProgressToken(), Progress: progress, Total: total, Message: message,
		})
	}
}

package mount

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/mcpconn"
	"github.com/gymd-dev/gymd/internal/schema"
	"github.com/gymd-dev/gymd/internal/wire"
)

// An origin says who makes a call.
type origin int

const (
	byAgent       origin = iota
	byEnvironment        // through [Mount.Call]
	byReset
)

func (m *Mount) call(ctx context.Context, t *tool, arguments []byte, by origin) (*driver.ToolResult, error) {
	caller, err := engine.CallerOf(ctx, m.pool())
	if err != nil {
		return nil, err
	}
	arguments, problems := t.arguments.Conform(arguments)
	if problems != nil {
		return nil, &envcore.ToolError{Type: envcore.ToolInvalidArgs, Message: problems.String()}
	}
	if arguments, err = portable(arguments); err != nil {
		return nil, &envcore.ToolError{Type: envcore.ToolInvalidArgs, Message: err.Error()}
	}
	if by == byAgent && t.guarded {
		if err := m.approve(ctx, t, arguments); err != nil {
			return nil, err
		}
	}
	if b := caller.Lease.(lease)[t.server.index]; by == byReset {
		b.wasReset.Store(true)
	} else if t.server.ResetTool != "" && !b.wasReset.Load() {
		return nil, envcore.Fault(errors.New("a mount has a reset tool, so the environment's Spec must have at least one of its tools"))
	}
	if by == byAgent && t.server.ControlsEpisode { // an agent must not escape a penalty by cancelling its call
		ctx = ctx.Value(driver.StepKey{}).(context.Context)
	}
	return t.send(ctx, caller, arguments, by)
}

func (t *tool) send(ctx context.Context, caller engine.Caller, arguments []byte, by origin) (*driver.ToolResult, error) {
	s := t.server
	defer driver.StopClock(ctx)()
	if caller.Progress != nil {
		ctx = mcpconn.WithProgress(ctx, caller.Progress)
	}
	limit := cmp.Or(s.CallTimeout, caller.Timeout-min(caller.Timeout/4, time.Second))
	r := request{Caller: caller, tool: t.Name, arguments: arguments, limit: limit, needsState: by != byAgent || s.holdsEpisode()}
	res, up, err := caller.Lease.(lease)[s.index].call(ctx, r)
	if by == byAgent && s.endsEpisode(err) {
		envcore.End(ctx, endServerFailed)
	}
	if errors.Is(err, ErrStateLost) {
		return nil, err
	} else if up == nil {
		return nil, s.fault("could not be reached", err)
	}
	ctx = s.withEpisode(ctx, caller.Header, up.id) // for the values to hide
	if err == nil {
		if err := t.obey(ctx, res, by); err != nil {
			return nil, err
		} else if !res.IsError {
			return t.result(res)
		}
		text := (&driver.ToolResult{Content: res.Content}).Text()
		return nil, t.toolError(arguments, up.conn.Redact(ctx, text), res.Meta["gymd/error_type"] == envcore.ToolInvalidArgs)
	}
	if answer := mcpconn.Answer(err); answer != nil && aboutTheCall(answer) {
		return nil, t.toolError(arguments, answer.Message, answer.Code == jsonrpc.CodeInvalidParams)
	}
	if o, ok := errors.AsType[*overrun](err); ok {
		return nil, o.observation(s.holdsEpisode())
	}
	if errors.Is(err, mcpconn.ErrTooLarge) {
		return nil, &envcore.ToolError{Type: envcore.ToolExecutionError, Message: fmt.Sprintf("the call was made, but its result is over the limit of %d MiB", mcpconn.MaxMessageBytes>>20)}
	}
	if s.refusedForSize(ctx, up, arguments, err) {
		return nil, t.toolError(arguments, "the arguments are too large", true)
	}
	if !errors.Is(err, context.Canceled) {
		up.failed.Store(true)
	}
	return nil, s.fault(fmt.Sprintf("failed in %q", t.Name), err)
}

// observation has nothing that differs between runs, since a replay compares it.
func (o *overrun) observation(ends bool) error {
	e := &envcore.ToolError{Type: envcore.ToolExecutionError, Message: "the call crashed the server"}
	if errors.Is(o.cause, errLate) {
		e = &envcore.ToolError{Type: envcore.ToolTimeout, Message: "the call ran out of time, and may have done a part of its work"}
	}
	if o.replaced && ends {
		e.Message += "; the server has lost what it held, so the episode is over"
	} else if o.replaced {
		e.Message += "; the server was started again, and has lost what it held"
	}
	return e
}

// refusedForSize reports whether a URL would not take a request so large. A server
// that says so before it has read the request may break the connection, and the status is lost.
func (s *mounted) refusedForSize(ctx context.Context, up *upstream, arguments []byte, err error) bool {
	if status, ok := errors.AsType[*mcpconn.StatusError](err); ok {
		return status.Code == http.StatusRequestEntityTooLarge
	}
	_, broken := errors.AsType[*url.Error](err)
	return broken && len(arguments) > 1<<20 && up.answers(ctx, s.patience())
}

// aboutTheCall tells a tool's failure from a gymd that reports a fault. The code says nothing,
// since tools raise JSON-RPC's own, such as "invalid request", for a policy's mistakes.
func aboutTheCall(answer *jsonrpc.Error) bool {
	var data envcore.Error
	_ = jsonx.Unmarshal(answer.Data, &data) // most servers send something else
	return !data.Fault && data.Code != envcore.CodeSession && data.Code != envcore.CodeCapacity
}

func (t *tool) toolError(arguments []byte, message string, invalid bool) error {
	e := &envcore.ToolError{Type: envcore.ToolExecutionError, Message: cmp.Or(message, "the tool failed")}
	if invalid || schema.Rejects(t.input, arguments) {
		e.Type = envcore.ToolInvalidArgs
	}
	return e
}

func (t *tool) result(res *mcp.CallToolResult) (*driver.ToolResult, error) {
	removeOwnKeys(res)
	result := &driver.ToolResult{Content: res.Content, Meta: res.Meta}
	value, err := jsonx.Marshal(res.StructuredContent)
	if err != nil {
		return nil, t.server.fault("sent a result that has no JSON form", err)
	}
	if jsonx.Absent(value) {
		return result, nil
	}
	result.Structured, result.Wrapped = value, t.wraps
	if jsonx.Kind(value) != '{' {
		result.Structured, result.Wrapped = driver.Wrap(value), true
	}
	return result, nil
}

// fault keeps a cancellation in the chain, so that the step path can excuse an agent's own.
func (s *Server) fault(what string, cause error) error {
	why := cause.Error()
	if errors.Is(cause, context.DeadlineExceeded) {
		why = "no answer in time: " + why
	}
	f := wire.Fault(envcore.ReasonUpstream, "MCP server %q %s: %s", s.Label, what, why)
	if errors.Is(cause, context.Canceled) {
		return fmt.Errorf("%w: %w", context.Canceled, f)
	}
	return f
}

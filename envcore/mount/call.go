package mount

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/mcpconn"
	"github.com/gymd-dev/gymd/internal/schema"
)

func (m *Mount) call(ctx context.Context, t *tool, arguments []byte, asks bool) (*driver.ToolResult, error) {
	caller, err := engine.CallerOf(ctx, pools{m})
	if err != nil {
		return nil, failed(ctx, err)
	}
	arguments, problems := t.arguments.Conform(arguments)
	if problems != nil {
		return nil, &envcore.ToolError{Type: envcore.ToolInvalidArgs, Message: problems.String()}
	}
	if arguments, err = portable(arguments); err != nil {
		return nil, &envcore.ToolError{Type: envcore.ToolInvalidArgs, Message: err.Error()}
	}
	if asks {
		if err := m.approve(ctx, t, arguments); err != nil {
			return nil, failed(ctx, err)
		}
	}
	result, err := t.send(ctx, caller, arguments)
	return result, failed(ctx, err)
}

// failed makes sure that a fault ends the episode.
func failed(ctx context.Context, err error) error {
	if err != nil {
		engine.Fail(ctx, err)
	}
	return err
}

func (t *tool) send(ctx context.Context, caller engine.Caller, arguments []byte) (*driver.ToolResult, error) {
	s := t.server
	bound := caller.Lease.(lease)[s.index]
	ctx, cancel := beforeDeadline(ctx)
	defer cancel()
	if s.URL != "" {
		ctx = s.withEpisode(ctx, caller.Header, bound.id)
	}
	if caller.Progress != nil {
		ctx = mcpconn.WithProgress(ctx, caller.Progress)
	}
	up, err := bound.connected(ctx)
	if err != nil {
		return nil, s.fault("could not be reached", err)
	}
	res, err := up.conn.Call(ctx, t.Name, arguments)
	if err == nil && res.IsError {
		text := (&driver.ToolResult{Content: res.Content}).Text()
		return nil, t.toolError(arguments, up.conn.Redact(ctx, text), res.Meta["gymd/error_type"] == envcore.ToolInvalidArgs)
	} else if err == nil {
		return t.result(res)
	}
	if answer := mcpconn.Answer(err); answer != nil && aboutTheCall(answer) {
		return nil, t.toolError(arguments, answer.Message, answer.Code == jsonrpc.CodeInvalidParams)
	}
	if status, ok := errors.AsType[*mcpconn.StatusError](err); ok && status.Code == http.StatusRequestEntityTooLarge {
		return nil, t.toolError(arguments, "the arguments are too large", true)
	}
	if !errors.Is(err, context.Canceled) {
		up.failed.Store(true)
	}
	return nil, s.fault(fmt.Sprintf("failed in %q", t.Name), err)
}

// beforeDeadline ends a little before the step does, so that a hang is blamed on the upstream.
func beforeDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, ok := ctx.Deadline()
	if !ok {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, deadline.Add(-min(time.Until(deadline)/4, time.Second)))
}

// aboutTheCall tells a tool's failure from a server that can't follow the protocol, or a gymd that reports a fault.
func aboutTheCall(answer *jsonrpc.Error) bool {
	switch answer.Code {
	case jsonrpc.CodeParseError, jsonrpc.CodeInvalidRequest, jsonrpc.CodeMethodNotFound:
		return false
	}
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
	maps.DeleteFunc(res.Meta, func(key string, _ any) bool { // these are about the upstream's connection or episode
		return strings.HasPrefix(key, "gymd/") || strings.HasPrefix(key, "io.modelcontextprotocol/")
	})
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
	var f error = &envcore.Error{
		Code: envcore.CodeExecution, Reason: envcore.ReasonUpstream, Fault: true,
		Message: fmt.Sprintf("MCP server %q %s: %s", s.Label, what, why),
	}
	if errors.Is(cause, context.Canceled) {
		return fmt.Errorf("%w: %w", context.Canceled, f)
	}
	return f
}

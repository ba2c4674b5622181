package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/mount"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/mcpconn"
	"github.com/gymd-dev/gymd/internal/wire"
)

// A Source has tools for a run that nobody scores.
type Source interface {
	Toolbox
	Tools(ctx context.Context) ([]envcore.ToolInfo, error)
	Close() error
}

type server struct {
	conn    *mcpconn.Conn
	label   string
	approve mount.Approver
	timeout time.Duration
}

// Dial connects to the MCP server at the config's URL. The approver, unless
// it is nil, is asked before each call. timeout bounds each request. With zero, a call
// may take as long as the server answers pings, since it may be waiting in a queue.
func Dial(ctx context.Context, config mcpconn.Config, approve mount.Approver, timeout time.Duration) (Source, error) {
	config.PreferSession = true // so that a call sees what the last one did
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(timeout, envcore.DefaultStepTimeout))
	defer cancel()
	conn, err := mcpconn.Dial(ctx, config)
	if err != nil {
		return nil, err
	}
	u, _ := url.Parse(config.URL) // Dial has checked it
	return &server{conn, u.Host, approve, timeout}, nil
}

func (s *server) Close() error { return s.conn.Close() }

func (s *server) Tools(ctx context.Context) ([]envcore.ToolInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(s.timeout, envcore.DefaultStepTimeout))
	defer cancel()
	tools, err := s.conn.Tools(ctx)
	if err != nil {
		return nil, err
	}
	return wire.ToolInfos(tools)
}

func (s *server) Call(ctx context.Context, tool, arguments string) (Outcome, error) {
	object, ok := asObject(arguments)
	if !ok { // MCP can't carry them
		return Failed(envcore.ToolInvalidArgs, "the arguments must be a JSON object"), nil
	}
	if s.approve != nil {
		if approved, err := s.approve(ctx, mount.ApprovalRequest{Label: s.label, Tool: tool, Arguments: object}); err != nil {
			return Outcome{}, err
		} else if !approved {
			return Failed(KindDenied, "the user did not approve this call"), nil
		}
	}
	ctx, cancel := s.limit(ctx)
	defer cancel()
	res, err := s.conn.Call(ctx, tool, object)
	if answer := mcpconn.Answer(err); answer != nil {
		return refused(answer)
	} else if err != nil {
		return Outcome{}, fmt.Errorf("calling %.130q: %w", tool, cmp.Or(context.Cause(ctx), err))
	}
	result := &envcore.ToolResult{Content: res.Content}
	if res.IsError {
		kind, _ := res.Meta["gymd/error_type"].(string)
		return Failed(cmp.Or(kind, envcore.ToolExecutionError), s.conn.Redact(ctx, cmp.Or(result.Text(), "the tool failed"))), nil
	}
	if res.StructuredContent != nil {
		result.StructuredContent, err = jsonx.Marshal(res.StructuredContent)
	}
	return Outcome{Result: result}, err
}

// pingInterval is the pause between pings during a call.
var pingInterval = envcore.DefaultStepTimeout / 2

// limit returns a context that ends at the timeout or, if there is none, when a ping gets no answer.
func (s *server) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	if s.timeout > 0 {
		return context.WithTimeout(ctx, s.timeout)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	go func(interval time.Duration) {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(interval):
			}
			ping, stop := context.WithTimeout(ctx, envcore.DefaultStepTimeout)
			if err := s.conn.Ping(ping); err != nil && mcpconn.Answer(err) == nil {
				cancel(fmt.Errorf("the server has stopped answering pings: %w", err))
			}
			stop()
		}
	}(pingInterval)
	return ctx, func() { cancel(nil) }
}

// refused reads a JSON-RPC error, in whose data gymd's own servers say more.
func refused(answer *jsonrpc.Error) (Outcome, error) {
	var data wire.RPCErrorData
	_ = jsonx.Unmarshal(answer.Data, &data) // any other server's may be anything
	if data.Fault || data.Code == envcore.CodeSession || data.Code == envcore.CodeCapacity {
		return Outcome{}, errors.New(answer.Message)
	} else if answer.Code == jsonrpc.CodeInvalidParams {
		return Failed(cmp.Or(data.ErrorType, envcore.ToolInvalidArgs), answer.Message), nil
	}
	return Failed(envcore.ToolExecutionError, answer.Message), nil
}

type local struct{ *engine.Session }

// Host runs an environment in this process, in production mode. The executor may be nil unless it runs code.
func Host(kind *envcore.Kind, executor envcore.Executor, timeout time.Duration) Source {
	quiet := slog.New(slog.DiscardHandler) // a fault is returned
	return local{engine.NewSession(kind, engine.Options{Mode: envcore.Production, Executor: executor, StepTimeout: timeout, Logger: quiet})}
}

func (l local) Tools(ctx context.Context) ([]envcore.ToolInfo, error) {
	out, err := l.Do(ctx, engine.Request{Op: engine.OpListTools})
	if err != nil {
		return nil, err
	}
	return wire.ToolInfos(out.Tools)
}

func (l local) Call(ctx context.Context, tool, arguments string) (Outcome, error) {
	out, err := l.Do(ctx, engine.Request{Op: engine.OpCallTool, Tool: tool, Data: Arguments(arguments)})
	if err != nil {
		return Outcome{}, err
	}
	var call envcore.CallToolObservation
	err = jsonx.Unmarshal(out.Observation(), &call)
	return Outcome{Result: call.Result, Failure: call.Error}, err
}

// Package client drives a gymd or OpenEnv server: [Client] for trainers, [Tools] for agents.
//
// An error that the server sent is an [*envcore.Error]. Check its Fault field: an
// episode that ended in a fault has no reward and must not be trained on.
package client

import (
	"context"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/wire"
)

// A Client is a trainer's session over a WebSocket, with actions A, observations O and
// state S. It is safe for concurrent use; its requests take turns.
//
// When the connection to a gymd server breaks, the client reconnects, takes its session over
// and sends the request again. The server runs it exactly once.
//
// A request whose context ends may still run on the server. Its reply is then thrown
// away, and is never taken for the reply to a later request.
type Client[A, O, S any] struct{ link *link }

// Untyped is a [Client] that sends any value and reads maps.
type Untyped = Client[any, map[string]any, map[string]any]

// Dial opens a session on the server at baseURL, such as http://127.0.0.1:8000/catch.
// ctx limits the connecting only.
func Dial(ctx context.Context, baseURL string, opts ...Option) (*Untyped, error) {
	return DialTyped[any, map[string]any, map[string]any](ctx, baseURL, opts...)
}

// DialTyped is [Dial] with the caller's own types.
func DialTyped[A, O, S any](ctx context.Context, baseURL string, opts ...Option) (*Client[A, O, S], error) {
	l, err := openLink(ctx, baseURL, newSettings(opts))
	if err != nil {
		return nil, err
	}
	return &Client[A, O, S]{link: l}, nil
}

// Reset starts an episode. Options are a struct or a map such as {"seed": 1}, or nil.
func (c *Client[A, O, S]) Reset(ctx context.Context, options any) (envcore.Result[O], error) {
	return observe[O](ctx, c.link, wire.TypeReset, options)
}

// Step takes an action.
func (c *Client[A, O, S]) Step(ctx context.Context, action A) (envcore.Result[O], error) {
	return observe[O](ctx, c.link, wire.TypeStep, action)
}

// Call takes a step by calling a tool, and returns the reward with the observation.
// A failure that the policy caused is in the observation's Error.
func (c *Client[A, O, S]) Call(ctx context.Context, tool string, arguments any) (envcore.Result[envcore.CallToolObservation], error) {
	return callTool(ctx, c.link, tool, arguments)
}

// Truncate ends the episode where the policy has stopped, so that the rubric's final parts score.
// It is not a step, and the reward is what ending adds. reason is the end reason, or "stopped"
// if it is empty. Only gymd servers have this.
func (c *Client[A, O, S]) Truncate(ctx context.Context, reason string) (envcore.Result[envcore.Empty], error) {
	return observe[envcore.Empty](ctx, c.link, wire.TypeTruncate, wire.TruncateRequest{Reason: reason})
}

// ListTools lists the environment's tools. It is not a step.
func (c *Client[A, O, S]) ListTools(ctx context.Context) ([]envcore.ToolInfo, error) {
	return socketTools{c.link}.list(ctx)
}

// State reads the session's state.
func (c *Client[A, O, S]) State(ctx context.Context) (S, error) {
	return ask[S](ctx, c.link, wire.TypeState, nil)
}

// SessionInfo says how others can reach a session.
type SessionInfo struct {
	// ID attaches a trainer, by [WithSessionID]. Keep it from agents.
	ID string

	// AgentURL lets any MCP client take the steps of the current episode. The next reset revokes it.
	AgentURL string

	StepTimeout time.Duration
}

// Session describes the session. Only gymd servers have this.
func (c *Client[A, O, S]) Session(ctx context.Context) (SessionInfo, error) {
	info, err := ask[wire.SessionInfo](ctx, c.link, wire.TypeSession, nil)
	return SessionInfo{ID: info.SessionID, AgentURL: info.AgentURL, StepTimeout: time.Duration(info.StepTimeout * float64(time.Second))}, err
}

// Trajectory reads the current episode's steps and rewards, whoever took them.
// Only gymd servers have this.
func (c *Client[A, O, S]) Trajectory(ctx context.Context) (envcore.Trajectory, error) {
	return ask[envcore.Trajectory](ctx, c.link, wire.TypeTrajectory, nil)
}

// Tools returns an agent's view of this session. Closing either closes both.
func (c *Client[A, O, S]) Tools() *Tools { return &Tools{socketTools{c.link}} }

// Close ends the session. Requests that are waiting fail with [ErrDisconnected].
func (c *Client[A, O, S]) Close() error { return c.link.close() }

// ask sends a message whose reply has the same type.
func ask[T any](ctx context.Context, l *link, typ string, data any) (value T, err error) {
	r, err := l.request(ctx, typ, data)
	if err == nil {
		err = r.decode(typ, &value)
	}
	return value, err
}

func observe[O any](ctx context.Context, l *link, typ string, data any) (envcore.Result[O], error) {
	r, err := l.request(ctx, typ, data)
	if err != nil {
		return envcore.Result[O]{}, err
	}
	return readResult[O](r)
}

func callTool(ctx context.Context, l *link, tool string, arguments any) (envcore.Result[envcore.CallToolObservation], error) {
	return observe[envcore.CallToolObservation](ctx, l, wire.TypeStep, envcore.CallToolAction{ToolName: tool, Arguments: arguments})
}

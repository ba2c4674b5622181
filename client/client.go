// Package client drives a gymd or OpenEnv server: [Client] for trainers, [Tools] for agents.
//
// An error that the server sent is an [*envcore.Error]. Check its Fault field: an
// episode that ended in a fault has no reward and must not be trained on.
package client

import (
	"context"
	"fmt"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
)

// A Client is a trainer's session over a WebSocket, with actions A, observations O and
// state S. It is safe for concurrent use; the server runs its requests in order.
//
// A request whose context ends may still run on the server. Its reply is then thrown
// away, and is never taken for the reply to a later request.
type Client[A, O, S any] struct{ conn *conn }

// Untyped is a [Client] that sends any value and reads maps.
type Untyped = Client[any, map[string]any, map[string]any]

// Dial opens a session on the server at baseURL, such as http://127.0.0.1:8000/catch.
// ctx limits the connecting only. A full server is reported by the first request.
func Dial(ctx context.Context, baseURL string, opts ...Option) (*Untyped, error) {
	return DialTyped[any, map[string]any, map[string]any](ctx, baseURL, opts...)
}

// DialTyped is [Dial] with the caller's own types.
func DialTyped[A, O, S any](ctx context.Context, baseURL string, opts ...Option) (*Client[A, O, S], error) {
	c, err := dial(ctx, baseURL, newSettings(opts))
	if err != nil {
		return nil, err
	}
	return &Client[A, O, S]{conn: c}, nil
}

// Reset starts an episode. Options are a struct or a map such as {"seed": 1}, or nil.
func (c *Client[A, O, S]) Reset(ctx context.Context, options any) (envcore.Result[O], error) {
	return observe[O](ctx, c.conn, wire.TypeReset, options)
}

// Step takes an action.
func (c *Client[A, O, S]) Step(ctx context.Context, action A) (envcore.Result[O], error) {
	return observe[O](ctx, c.conn, wire.TypeStep, action)
}

// Call takes a step by calling a tool, and returns the reward with the observation.
// A failure that the policy caused is in the observation's Error.
func (c *Client[A, O, S]) Call(ctx context.Context, tool string, arguments any) (envcore.Result[envcore.CallToolObservation], error) {
	return callTool(ctx, c.conn, tool, arguments)
}

// State reads the session's state.
func (c *Client[A, O, S]) State(ctx context.Context) (S, error) {
	return ask[S](ctx, c.conn, wire.TypeState)
}

// SessionInfo says how others can reach a session.
type SessionInfo struct {
	// ID attaches a trainer, as ?session_id= on the URL that it dials. Keep it from agents.
	ID string

	// AgentURL lets any MCP client take the steps of the current episode. The next reset revokes it.
	AgentURL string

	StepTimeout time.Duration
}

// Session describes the session. From now on the server records its steps for
// [Client.Trajectory], and keeps it if the socket breaks. Only gymd servers have this.
func (c *Client[A, O, S]) Session(ctx context.Context) (SessionInfo, error) {
	info, err := ask[wire.SessionInfo](ctx, c.conn, wire.TypeSession)
	return SessionInfo{ID: info.SessionID, AgentURL: info.AgentURL, StepTimeout: time.Duration(info.StepTimeout * float64(time.Second))}, err
}

// Trajectory reads the current episode's steps and rewards, whoever took them.
// Only gymd servers have this.
func (c *Client[A, O, S]) Trajectory(ctx context.Context) (envcore.Trajectory, error) {
	return ask[envcore.Trajectory](ctx, c.conn, wire.TypeTrajectory)
}

// Tools returns an agent's view of this session. Closing either closes both.
func (c *Client[A, O, S]) Tools() *Tools { return &Tools{socketTools{c.conn}} }

// Close ends the session. Requests that are waiting fail with [ErrDisconnected].
func (c *Client[A, O, S]) Close() error { return c.conn.close() }

// ask sends a message with no data, whose reply has the same type.
func ask[T any](ctx context.Context, c *conn, typ string) (value T, err error) {
	data, err := c.exchange(ctx, typ, nil, typ)
	if err != nil {
		return value, err
	}
	if err := jsonx.Unmarshal(data, &value); err != nil {
		return value, fmt.Errorf("reading the %s as %T: %w", typ, value, err)
	}
	return value, nil
}

func observe[O any](ctx context.Context, c *conn, typ string, data any) (envcore.Result[O], error) {
	reply, err := c.exchange(ctx, typ, data, wire.TypeObservation)
	if err != nil {
		return envcore.Result[O]{}, err
	}
	return wire.DecodeResult[O](reply)
}

func callTool(ctx context.Context, c *conn, tool string, arguments any) (envcore.Result[envcore.CallToolObservation], error) {
	return observe[envcore.CallToolObservation](ctx, c, wire.TypeStep, envcore.CallToolAction{ToolName: tool, Arguments: arguments})
}

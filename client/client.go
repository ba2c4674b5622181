// Package client drives a gymd or OpenEnv server: [Client] for trainers, [Tools] for agents.
//
// An error that the server sent is an [*envcore.Error]. Check its Fault field: an
// episode that ended in a fault has no reward and must not be trained on.
package client

import (
	"context"
	"fmt"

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
	var state S
	data, err := c.conn.exchange(ctx, wire.TypeState, nil, wire.TypeState)
	if err != nil {
		return state, err
	}
	if err := jsonx.Unmarshal(data, &state); err != nil {
		return state, fmt.Errorf("reading the state as %T: %w", state, err)
	}
	return state, nil
}

// Tools returns an agent's view of this session. Closing either closes both.
func (c *Client[A, O, S]) Tools() *Tools { return &Tools{socketTools{c.conn}} }

// Close ends the session. Requests that are waiting fail with [ErrDisconnected].
func (c *Client[A, O, S]) Close() error { return c.conn.close() }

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

package client

import (
	"context"
	"errors"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/wire"
)

// Tools is an agent's session: it lists and calls tools, and sees no rewards.
// Get one from [DialMCP], [DialTools] or [Client.Tools]. It is safe for concurrent use.
type Tools struct{ transport toolTransport }

type toolTransport interface {
	list(ctx context.Context) ([]envcore.ToolInfo, error)
	call(ctx context.Context, name string, arguments any) (*envcore.ToolResult, error)
	close() error
}

// List returns the tools of the server's mode.
func (t *Tools) List(ctx context.Context) ([]envcore.ToolInfo, error) { return t.transport.list(ctx) }

// Call calls a tool with a struct or a map of arguments. A failure that a model should
// see and can correct is an [*envcore.ToolError]. On /mcp an OpenEnv server doesn't
// say who is to blame, so there every failure is an [*envcore.Error].
func (t *Tools) Call(ctx context.Context, name string, arguments any) (*envcore.ToolResult, error) {
	return t.transport.call(ctx, name, arguments)
}

// Close ends the session.
func (t *Tools) Close() error { return t.transport.close() }

// socketTools calls tools as steps on /ws.
type socketTools struct{ *link }

func (s socketTools) list(ctx context.Context) ([]envcore.ToolInfo, error) {
	res, err := observe[envcore.ListToolsObservation](ctx, s.link, wire.TypeStep, envcore.ListToolsAction{})
	return res.Observation.Tools, err
}

func (s socketTools) call(ctx context.Context, name string, arguments any) (*envcore.ToolResult, error) {
	res, err := callTool(ctx, s.link, name, arguments)
	switch {
	case err != nil:
		return nil, err
	case res.Observation.Error != nil:
		return nil, res.Observation.Error
	case res.Observation.Result == nil:
		return nil, errors.New("the server sent neither a result nor an error")
	}
	return res.Observation.Result, nil
}

package eval

import (
	"context"
	"encoding/json"

	"github.com/gymd-dev/gymd/envcore"
)

type (
	result = envcore.Result[json.RawMessage]
	ending = envcore.Result[envcore.Empty]
)

// A session is a trainer's. An error that the environment's side sent is an [*envcore.Error].
type session interface {
	Reset(ctx context.Context, options any) (result, error)
	Step(ctx context.Context, action json.RawMessage) (result, error)
	Truncate(ctx context.Context, reason string) (ending, error)
	Close() error
}

// A Target is an environment to evaluate a policy on.
type Target struct {
	// Source is optional. It is text that defines the environment: results made with another are not resumed.
	Source []byte

	name, version, description string
	url                        string
	actionSchema               json.RawMessage
	maxSessions                int

	open func(context.Context) (session, error)

	// split finds the named split, or the default. It is nil if the environment has no tasks.
	split func(ctx context.Context, name string) (split, error)
}

type split struct {
	name string
	size int

	// task returns as much of a task as can be known.
	task func(ctx context.Context, index int) (any, error)
}

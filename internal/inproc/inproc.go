// Package inproc helps tests, the checker and the commands to run an environment in this process.
// Replies pass through JSON, so the caller sees exactly what a trainer would see of a server.
package inproc

import (
	"context"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
)

// Observe runs a request that is answered with an observation, such as a reset or a step.
func Observe[O any](ctx context.Context, s engine.Session, op engine.Op, data []byte) (envcore.Result[O], error) {
	out, err := s.Do(ctx, engine.Request{Op: op, Data: data})
	if err != nil {
		return envcore.Result[O]{}, err
	}
	return wire.DecodeResult[O](out.AppendJSON(nil))
}

// ObserveValue is [Observe] for data that is not JSON yet.
func ObserveValue[O any](ctx context.Context, s engine.Session, op engine.Op, value any) (envcore.Result[O], error) {
	data, err := jsonx.Marshal(value)
	if err != nil {
		return envcore.Result[O]{}, err
	}
	return Observe[O](ctx, s, op, data)
}

// State reads the session's state.
func State[S any](ctx context.Context, s engine.Session) (state S, err error) {
	out, err := s.Do(ctx, engine.Request{Op: engine.OpState})
	if err == nil {
		err = jsonx.Unmarshal(out.AppendJSON(nil), &state)
	}
	return state, err
}

// Executor returns given, or a default sandbox if that is nil and one is needed. stop ends what it started.
func Executor(given envcore.Executor, needed bool) (_ envcore.Executor, stop func(), _ error) {
	if given != nil || !needed {
		return given, func() {}, nil
	}
	box, err := sandbox.New(sandbox.Config{})
	if err != nil {
		return nil, nil, err
	}
	return box, func() { _ = box.Close() }, nil
}

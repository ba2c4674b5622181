// Package inproc helps tests, the checker and the commands to run an environment in this process.
// Replies pass through JSON, so the caller sees exactly what a trainer would see of a server.
package inproc

import (
	"context"
	"errors"
	"log/slog"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/internal/answer/mathverify"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
)

// Observe runs a request that is answered with an observation, such as a reset or a step.
func Observe[O any](ctx context.Context, s *engine.Session, op engine.Op, input any) (res envcore.Result[O], _ error) {
	data, err := jsonx.Marshal(input)
	if err != nil {
		return res, err
	}
	out, err := s.Do(ctx, engine.Request{Op: op, Data: data})
	if err != nil {
		return res, err
	}
	return wire.DecodeResult[O](out.AppendJSON(nil))
}

// Tools lists what an agent gets, in a session of its own. It starts no episode.
func Tools(ctx context.Context, kind *envcore.Kind, opts engine.Options) ([]*mcp.Tool, error) {
	session := engine.NewSession(kind, opts)
	out, err := session.Do(ctx, engine.Request{Op: engine.OpListTools})
	return out.Tools, errors.Join(err, session.Close())
}

// State reads the session's state.
func State[S any](ctx context.Context, s *engine.Session) (state S, err error) {
	out, err := s.Do(ctx, engine.Request{Op: engine.OpState})
	if err == nil {
		err = jsonx.Unmarshal(out.AppendJSON(nil), &state)
	}
	return state, err
}

// Python is what a kind's sessions need of Python. The zero value runs no code, and grades with the default interpreter.
type Python struct {
	Executor envcore.Executor
	Grader   *mathverify.Grader
}

// Start starts what a kind needs of Python, and logs its grader. stop ends it.
func Start(kind *envcore.Kind, config sandbox.Config, log *slog.Logger) (_ Python, stop func(), _ error) {
	executor, stopExecutor, err := Executor(nil, config, kind.Spec().RunsCode)
	if err != nil {
		return Python{}, nil, err
	}
	grader := mathverify.New(config, log)
	stop = func() {
		grader.Close()
		stopExecutor()
	}
	if err := grader.Prepare(kind); err != nil {
		stop()
		return Python{}, nil, err
	}
	return Python{executor, grader}, stop, nil
}

// Executor returns given, or a new sandbox if that is nil and one is needed. stop ends what it started.
func Executor(given envcore.Executor, config sandbox.Config, needed bool) (_ envcore.Executor, stop func(), _ error) {
	if given != nil || !needed {
		return given, func() {}, nil
	}
	box, err := sandbox.New(config)
	if err != nil {
		return nil, nil, err
	}
	return box, func() { _ = box.Close() }, nil
}

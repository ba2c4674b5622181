package eval

import (
	"context"
	"encoding/json"
	"log/slog"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/engine/inproc"
	"github.com/gymd-dev/gymd/internal/wire"
)

// Local is an environment in this process.
func Local(kind *envcore.Kind, python inproc.Python, stepTimeout time.Duration) *Target {
	spec := kind.Spec()
	t := &Target{name: spec.Name, version: spec.Version, description: spec.Description, maxSessions: spec.MaxSessions}
	t.actionSchema, _ = json.Marshal(kind.Schemas().Action)                                                                                   // it is served as JSON
	opts := engine.Options{Executor: python.Executor, Grader: python.Grader, StepTimeout: stepTimeout, Logger: slog.New(slog.DiscardHandler)} // the report has the faults
	t.open = func(context.Context) (session, error) { return localSession{engine.NewSession(kind, opts)}, nil }
	if spec.Tasks != nil {
		t.split = func(_ context.Context, name string) (split, error) {
			s, err := spec.Tasks.Split(name)
			return split{s.Name, s.Len, func(_ context.Context, i int) (any, error) { return s.Task(i), nil }}, err
		}
	}
	return t
}

type localSession struct{ *engine.Session }

func (s localSession) Reset(ctx context.Context, options any) (result, error) {
	return inproc.ObserveValue[json.RawMessage](ctx, s.Session, engine.OpReset, options)
}

func (s localSession) Step(ctx context.Context, action json.RawMessage) (result, error) {
	return inproc.Observe[json.RawMessage](ctx, s.Session, engine.OpStep, action)
}

func (s localSession) Truncate(ctx context.Context, reason string) (ending, error) {
	return inproc.ObserveValue[envcore.Empty](ctx, s.Session, engine.OpTruncate, wire.TruncateRequest{Reason: reason})
}

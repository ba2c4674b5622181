package eval

import (
	"context"
	"encoding/json"
	"log/slog"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
)

// Local is an environment in this process. The executor may be nil unless it runs code.
func Local(kind *envcore.Kind, executor envcore.Executor, stepTimeout time.Duration) *Target {
	spec := kind.Spec()
	t := &Target{name: spec.Name, version: spec.Version, description: spec.Description, maxSessions: spec.MaxSessions}
	t.actionSchema, _ = json.Marshal(kind.Schemas().Action)                                                     // it is served as JSON
	opts := engine.Options{Executor: executor, StepTimeout: stepTimeout, Logger: slog.New(slog.DiscardHandler)} // the report has the faults
	t.open = func(context.Context) (session, error) { return localSession{engine.NewSession(kind, opts)}, nil }
	if spec.Tasks != nil {
		t.split = func(_ context.Context, name string) (split, error) {
			s, err := spec.Tasks.Split(name)
			return split{s.Name, s.Len, func(_ context.Context, i int) (any, error) { return s.Task(i), nil }}, err
		}
	}
	return t
}

// A localSession passes everything through JSON, so that a policy sees what it would see of a server.
type localSession struct{ engine.Session }

func (s localSession) Reset(ctx context.Context, options any) (result, error) {
	data, err := jsonx.Marshal(options)
	if err != nil {
		return result{}, err
	}
	return observe[json.RawMessage](ctx, s, engine.OpReset, data)
}

func (s localSession) Step(ctx context.Context, action json.RawMessage) (result, error) {
	return observe[json.RawMessage](ctx, s, engine.OpStep, action)
}

func (s localSession) Truncate(ctx context.Context, reason string) (ending, error) {
	data, _ := jsonx.Marshal(wire.TruncateRequest{Reason: reason}) // only a string
	return observe[envcore.Empty](ctx, s, engine.OpTruncate, data)
}

func observe[O any](ctx context.Context, s localSession, op engine.Op, data []byte) (envcore.Result[O], error) {
	out, err := s.Do(ctx, engine.Request{Op: op, Data: data})
	if err != nil {
		return envcore.Result[O]{}, err
	}
	return wire.DecodeResult[O](out.AppendJSON(nil))
}

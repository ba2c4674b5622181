package eval

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/engine/inproc"
)

type result = envcore.Result[json.RawMessage]

// A session is a trainer's connection to the environment.
type session struct {
	io.Closer

	// do sends a reset with its options, a step with its action as JSON, or a [wire.TruncateRequest].
	// An error that the environment's side sent is an [*envcore.Error].
	do func(ctx context.Context, op engine.Op, data any) (result, error)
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

// Local is an environment in this process.
func Local(kind *envcore.Kind, python inproc.Python, stepTimeout time.Duration) *Target {
	spec := kind.Spec()
	t := &Target{name: spec.Name, version: spec.Version, description: spec.Description, maxSessions: spec.MaxSessions}
	t.actionSchema, _ = json.Marshal(kind.Schemas().Action) // it is served as JSON
	quiet := slog.New(slog.DiscardHandler)                  // the report has the faults
	t.open = func(context.Context) (session, error) {
		s := engine.NewSession(kind, engine.Options{Executor: python.Executor, Grader: python.Grader, StepTimeout: stepTimeout, Logger: quiet})
		return session{s, func(ctx context.Context, op engine.Op, data any) (result, error) {
			return inproc.ObserveValue[json.RawMessage](ctx, s, op, data)
		}}, nil
	}
	if spec.Tasks != nil {
		t.split = func(_ context.Context, name string) (split, error) {
			s, err := spec.Tasks.Split(name)
			return split{s.Name, s.Len, func(_ context.Context, i int) (any, error) { return s.Task(i), nil }}, err
		}
	}
	return t
}

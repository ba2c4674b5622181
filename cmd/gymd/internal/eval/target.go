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

	// tasks may have no splits, or only their names. size counts the tasks of one, and task returns as much of one as can be known.
	tasks envcore.TaskSpec
	size  func(context.Context, envcore.Split) (int, error)
	task  func(ctx context.Context, split envcore.Split, index int) (any, error)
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
			return inproc.Observe[json.RawMessage](ctx, s, op, data)
		}}, nil
	}
	t.size = func(_ context.Context, s envcore.Split) (int, error) { return s.Len, nil }
	t.task = func(_ context.Context, s envcore.Split, index int) (any, error) { return s.Task(index), nil }
	if spec.Tasks != nil {
		t.tasks.Splits = spec.Tasks.Splits
	}
	return t
}

package check

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/engine/inproc"
)

// RunKind is [Run] for an environment in this process.
func RunKind(ctx context.Context, kind *envcore.Kind, python inproc.Python, opts Options) (*Report, error) {
	// The faults are in the report, and shrinking would log each many times.
	options := engine.Options{Executor: python.Executor, Grader: python.Grader, Logger: slog.New(slog.DiscardHandler)}
	schemas, err := json.Marshal(kind.Schemas())
	if err != nil {
		return nil, err
	}
	listing, cancel := context.WithTimeout(ctx, cmp.Or(opts.Timeout, DefaultTimeout)/4)
	defer cancel()
	tools, _ := inproc.Tools(listing, kind, options) // if that fails, the run finds it again
	outputs := map[string]json.RawMessage{}
	for _, tool := range tools {
		outputs[tool.Name] = encode(tool.OutputSchema)
	}
	return Run(ctx, Target{
		Name:          kind.Name(),
		Open:          func(context.Context) (Session, error) { return localSession{engine.NewSession(kind, options)}, nil },
		Schemas:       schemas,
		OutputSchemas: outputs,
		isPython:      !driver.Reveal(kind).InProcess,
		singleSession: kind.Spec().MaxSessions == 1,
	}, opts)
}

type localSession struct{ *engine.Session }

func (s localSession) Reset(ctx context.Context, options any) (result, error) {
	return inproc.Observe[object](ctx, s.Session, engine.OpReset, options)
}

func (s localSession) Step(ctx context.Context, action any) (result, error) {
	return inproc.Observe[object](ctx, s.Session, engine.OpStep, action)
}

func (s localSession) State(ctx context.Context) (object, error) {
	return inproc.State[object](ctx, s.Session)
}

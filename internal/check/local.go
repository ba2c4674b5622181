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
	open := func() localSession {
		// The faults are in the report, and shrinking would log each many times.
		return localSession{engine.NewSession(kind, engine.Options{Executor: python.Executor, Grader: python.Grader, Logger: slog.New(slog.DiscardHandler)})}
	}
	schemas, err := json.Marshal(kind.Schemas())
	if err != nil {
		return nil, err
	}
	listing, cancel := context.WithTimeout(ctx, cmp.Or(opts.Timeout, DefaultTimeout)/4)
	defer cancel()
	return Run(ctx, Target{
		Name:          kind.Name(),
		Open:          func(context.Context) (Session, error) { return open(), nil },
		Schemas:       schemas,
		OutputSchemas: outputSchemas(listing, open()),
		isPython:      !driver.Reveal(kind).InProcess,
		singleSession: kind.Spec().MaxSessions == 1,
	}, opts)
}

// outputSchemas closes the session. If the listing fails, the run finds that again.
func outputSchemas(ctx context.Context, s localSession) map[string]json.RawMessage {
	defer s.Close()
	out, _ := s.Do(ctx, engine.Request{Op: engine.OpListTools})
	schemas := map[string]json.RawMessage{}
	for _, tool := range out.Tools {
		schemas[tool.Name] = encode(tool.OutputSchema)
	}
	return schemas
}

type localSession struct{ *engine.Session }

func (s localSession) Reset(ctx context.Context, options any) (result, error) {
	return inproc.Observe[object](ctx, s.Session, engine.OpReset, encode(options))
}

func (s localSession) Step(ctx context.Context, action any) (result, error) {
	return inproc.Observe[object](ctx, s.Session, engine.OpStep, encode(action))
}

func (s localSession) State(ctx context.Context) (object, error) {
	return inproc.State[object](ctx, s.Session)
}

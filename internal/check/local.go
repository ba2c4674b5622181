package check

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
)

// RunKind is [Run] for an environment in this process. With no executor, one that
// runs code gets a default sandbox.
func RunKind(ctx context.Context, kind *envcore.Kind, executor envcore.Executor, opts Options) (*Report, error) {
	if executor == nil && kind.Spec().RunsCode {
		box, err := sandbox.New(sandbox.Config{})
		if err != nil {
			return nil, err
		}
		defer box.Close()
		executor = box
	}
	open := func() localSession {
		// The faults are in the report, and shrinking would log each many times.
		return localSession{engine.NewSession(kind, engine.Options{Executor: executor, Logger: slog.New(slog.DiscardHandler)})}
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

// A localSession passes everything through JSON, so the checks see what a trainer would.
type localSession struct{ engine.Session }

func (s localSession) Reset(ctx context.Context, options any) (result, error) {
	return s.observe(ctx, engine.OpReset, options)
}

func (s localSession) Step(ctx context.Context, action any) (result, error) {
	return s.observe(ctx, engine.OpStep, action)
}

func (s localSession) State(ctx context.Context) (state object, err error) {
	out, err := s.Do(ctx, engine.Request{Op: engine.OpState})
	if err == nil {
		err = jsonx.Unmarshal(out.AppendJSON(nil), &state)
	}
	return state, err
}

func (s localSession) observe(ctx context.Context, op engine.Op, input any) (result, error) {
	out, err := s.Do(ctx, engine.Request{Op: op, Data: encode(input)})
	if err != nil {
		return result{}, err
	}
	return wire.DecodeResult[object](out.AppendJSON(nil))
}

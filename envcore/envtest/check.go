package envtest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/check"
)

// CheckOptions adjust [Check]. The zero value is ready to use.
type CheckOptions struct {
	// Seed decides the episodes' seeds and actions.
	Seed uint64

	// Examples are actions, such as [envcore.CallToolAction], for an environment where
	// random ones get nowhere. One episode starts with all of them in order, and the
	// others mix them with random ones.
	Examples []any

	// Reset holds options for every reset, beside the seed.
	Reset map[string]any

	// Executor runs Python. Without it, an environment that needs one gets a default sandbox.
	Executor envcore.Executor

	// Python is as for [WithPython].
	Python string

	// Timeout bounds the run, and a quarter of it each request. Zero means two minutes.
	Timeout time.Duration

	// Logf, such as t.Logf, gets the report of a run with no findings, which says
	// what checks were skipped and why.
	Logf func(format string, args ...any)
}

// Check plays an environment as gymd check does, to see that it is safe to train on:
// replies fit their schemas, a seed and actions decide an episode, sessions are isolated,
// a reset clears all, bad actions do no harm, rewards are finite, nothing is paid after
// done, no tool has a reserved name, and nothing faults.
//
// The error lists each finding with the shortest requests that were found to show it.
//
//	require.NoError(t, envtest.Check(t.Context(), Kind, envtest.CheckOptions{Logf: t.Logf}))
func Check(ctx context.Context, kind *envcore.Kind, opts CheckOptions) error {
	python, stop, err := settings{executor: opts.Executor, python: opts.Python}.startPython(kind)
	if err != nil {
		return fmt.Errorf("could not check %s: %w", kind.Name(), err)
	}
	defer stop()
	report, err := check.RunKind(ctx, kind, python, check.Options{Seed: opts.Seed, Examples: opts.Examples, Reset: opts.Reset, Timeout: opts.Timeout})
	if err != nil {
		return fmt.Errorf("could not check %s: %w", kind.Name(), err)
	}
	if !report.Passed {
		return errors.New(report.String())
	}
	if opts.Logf != nil {
		opts.Logf("%s", report)
	}
	return nil
}

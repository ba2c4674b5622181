package codegen

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/rubric"
)

// grade gives 1 if the submission passes the task's tests.
//
// How tests fail doesn't say who is to blame: a wrong answer can make sound tests raise
// anything, or hang. So a failure earns 0 only if the task's own solution passes.
func grade(ctx context.Context, t *envcore.Transcript) (float64, error) {
	submission, ok := rubric.Argument("submit", "code")(t)
	if !ok {
		return 0, nil
	}
	err := runTrial(ctx, t.Task, submission)
	if err == nil {
		return 1, nil
	}
	failed, ok := errors.AsType[*failure](err)
	if !ok {
		return 0, err
	}
	err = runTrial(ctx, t.Task, t.Task.Fields[referenceField])
	// The sandbox reports a cancellation as the code's own failure.
	if _, broken := errors.AsType[*failure](err); broken && ctx.Err() == nil {
		return 0, fmt.Errorf("the task is broken: its %s does not pass: %w", referenceField, err)
	}
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return 0, err
	}
	envcore.SetMetadata(ctx, "failure", failed.why)
	return 0, nil
}

package shop

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/rubric"
)

// reward is paid whole on the last step, so a trainer may read either that or the sum.
var reward = rubric.Sum(
	part("outcome", outcome),
	rubric.Weight(-0.25, part("policy_breaches", policyBreaches)),
	rubric.Weight(-0.05, part("wasted_calls", wastedCalls)),
)

func part(name string, count func(*env, *envcore.Transcript) int) envcore.Rubric {
	return rubric.Named(name, rubric.Final(func(ctx context.Context, t *envcore.Transcript) (float64, error) {
		e, ok := envcore.Instance[*env](ctx)
		if !ok {
			return 0, errors.New("the instance is not a shop")
		}
		return float64(count(e, t)), nil
	}))
}

// outcome asks for finish too, or running out of steps would pass for declining.
func outcome(e *env, t *envcore.Transcript) int {
	if t.EndReason == endFinished && e.records.equal(&e.expected) {
		return 1
	}
	return 0
}

func policyBreaches(e *env, _ *envcore.Transcript) int { return e.breaches }

// wastedCalls counts calls that failed, and lookups that only repeat an earlier one's answer.
func wastedCalls(_ *env, t *envcore.Transcript) int {
	wasted := 0
	for i, step := range t.Steps {
		sameAnswer := func(earlier envcore.Step) bool { return earlier.Tool == step.Tool && earlier.Output == step.Output }
		if step.Error != nil || (strings.HasPrefix(step.Tool, "get_") && slices.ContainsFunc(t.Steps[:i], sameAnswer)) {
			wasted++
		}
	}
	return wasted
}

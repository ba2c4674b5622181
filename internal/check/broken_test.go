package check_test

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/check"
	"github.com/gymd-dev/gymd/internal/engine/inproc"
)

type move struct {
	Stride int `json:"stride" validate:"min=0,max=9"`
}

type view struct {
	Position     int   `json:"position" validate:"min=0"`
	LegalActions []int `json:"legal_actions"`
}

type walkResult = envcore.Result[view]

// A walk is a sound environment of five steps, until its flaw makes it otherwise.
type walk struct {
	flaw
	position, steps, leftover int
}

type flaw struct {
	reset func(*walk, *walkResult) error
	step  func(*walk, move, *walkResult) error
	close error
}

func (w *walk) Reset(ctx context.Context, _ envcore.ResetOptions) (res walkResult, err error) {
	w.position, w.steps = envcore.Rand(ctx).IntN(100), 0
	res.Observation = view{w.position, []int{1, 2}}
	if w.reset != nil {
		err = w.reset(w, &res)
	}
	return res, err
}

func (w *walk) Step(_ context.Context, m move) (res walkResult, err error) {
	w.position += m.Stride
	w.steps++
	res = walkResult{Observation: view{w.position, []int{1, 2}}, Reward: new(1.0), Done: w.steps == 5}
	if w.step != nil {
		err = w.step(w, m, &res)
	}
	return res, err
}

func (w *walk) State() envcore.Empty { return envcore.Empty{} }
func (w *walk) Close() error         { return w.close }

func walkKind(f flaw, maxSessions int) *envcore.Kind {
	return envcore.MustDefine(func(context.Context) (*walk, error) { return &walk{flaw: f}, nil }, envcore.Spec{Name: "walk", MaxSessions: maxSessions})
}

func atStep(n int, do func(*walkResult)) flaw {
	return flaw{step: func(w *walk, _ move, res *walkResult) error {
		if w.steps == n {
			do(res)
		}
		return nil
	}}
}

func TestEachFlawFailsItsCheckWithTheFewestRequests(t *testing.T) {
	var unseeded, shared atomic.Int64
	tests := []struct {
		name, check, message, requests string
		flaw                           flaw
	}{
		{"an observation out of range", "schema", "position", "1 reset, 1 step, 1 step",
			atStep(2, func(res *walkResult) { res.Observation.Position = -1 })},
		{"a reward that ignores the seed", "determinism", "reward is", "1 reset, 1 step, 1 step, 1 close, 2 reset, 2 step, 2 step",
			atStep(2, func(res *walkResult) { res.Reward = new(float64(unseeded.Add(1))) })},
		{"a variable that sessions share", "isolation", "observation.position is", "1 reset, 1 step, 1 close, 2 reset, 3 reset, 2 step", flaw{
			reset: func(w *walk, _ *walkResult) error { shared.Store(int64(w.position)); return nil },
			step: func(_ *walk, _ move, res *walkResult) error {
				res.Observation.Position = int(shared.Load())
				return nil
			},
		}},
		{"a field that reset forgets", "reset", "metadata", "1 reset, 1 close, 2 reset, 2 step, 2 reset", flaw{
			reset: func(w *walk, res *walkResult) error { res.Metadata = object{"bonus": w.leftover}; return nil },
			step:  func(w *walk, _ move, _ *walkResult) error { w.leftover++; return nil },
		}},
		{"a refusal after a change", "bad-actions", "a refused action changed", "1 reset, 1 step, 1 close, 2 reset, 2 step, 2 step", flaw{
			step: func(_ *walk, m move, _ *walkResult) error {
				if m.Stride > 2 {
					return envcore.Invalid("stride", "too long")
				}
				return nil
			},
		}},
		{"a panic on an illegal move", "bad-actions", "index out of range", "1 reset, 1 step", flaw{
			step: func(_ *walk, m move, res *walkResult) error { res.Reward = &[]float64{0, 1, 2}[m.Stride]; return nil },
		}},
		{"a NaN reward", "rewards", "NaN", "1 reset, 1 step, 1 step, 1 step",
			atStep(3, func(res *walkResult) { res.Reward = new(math.NaN()) })},
		{"a panic on a legal move", "faults", "stumbled", "1 reset, 1 step",
			atStep(1, func(*walkResult) { panic("stumbled") })},
		{"a second reset that fails", "faults", "used up", "1 reset, 1 reset", flaw{
			reset: func(w *walk, _ *walkResult) error {
				if w.leftover++; w.leftover > 1 {
					return errors.New("used up")
				}
				return nil
			},
		}},
		{"a close that fails", "faults", "stuck", "1 reset, 1 close", flaw{close: errors.New("stuck")}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			report, err := check.RunKind(t.Context(), walkKind(test.flaw, 0), inproc.Python{}, check.Options{})
			require.NoError(t, err)
			requireFinding(t, report, test.check, test.message, test.requests)
		})
	}
}

func TestRareRandomnessIsNotBlamedOnADisturbance(t *testing.T) {
	var steps atomic.Int64
	// The episode that is explored and the two that determinism compares all miss it.
	kind := walkKind(atStep(1, func(res *walkResult) { res.Metadata = object{"lucky": steps.Add(1)%5 == 0} }), 0)
	report, err := check.RunKind(t.Context(), kind, inproc.Python{}, check.Options{})
	require.NoError(t, err)
	requireFinding(t, report, "determinism", "metadata.lucky", "1 reset, 1 step, 1 close, 2 reset, 2 step")
	assert.Equal(t, []string{"isolation", "reset", "bad-actions"}, withStatus(report, check.Skipped))
}

package envcore_test

import (
	"context"
	"errors"
	"math"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envcore/rubric"
	"github.com/gymd-dev/gymd/envs/catch"
	"github.com/gymd-dev/gymd/envs/connect4"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

func labWithRubric(t *testing.T, r envcore.Rubric, maxSteps int) *envcore.Kind {
	return testenv.New(t, func(spec *envcore.Spec) { spec.Rubric, spec.MaxSteps = r, maxSteps }).Kind
}

func rollTimes(env *envtest.Env[object], steps int) (total float64) {
	for range steps {
		total += *env.Call("roll", nil).Reward
	}
	return total
}

// costPerStep takes 0.25 for each step, half of it through the context.
var costPerStep = rubric.Named("step", rubric.EachStep(func(ctx context.Context, _ *envcore.Transcript) (float64, error) {
	envcore.Reward(ctx, -0.125)
	return -0.125, nil
}))

func TestTruncatingPaysWhatTheStepLimitWould(t *testing.T) {
	r := rubric.Sum(costPerStep, rubric.Named("rolled", rubric.Discounted(0.5, rubric.Called("roll"))))
	want := rollTimes(envtest.New(t, labWithRubric(t, r, 3)), 3)
	direct, coded := envtest.New(t, labWithRubric(t, r, 0)), inCodeMode(t, labWithRubric(t, r, 0))
	assert.Equal(t, []float64{-0.5, -0.75, -0.75}, []float64{want, rollTimes(direct, 3), *coded.Code("roll()\nroll()\nroll()").Reward})

	for _, env := range []*envtest.Env[object]{direct.Fork(1)[0], direct, coded} {
		assert.Equal(t, envcore.Result[envcore.Empty]{Reward: new(0.25), Done: true, Truncated: true, EndReason: "answered", Metadata: object{
			"end_reason": "answered", "reward_components": object{"step": 0.0, "rolled": 0.25}, "step_credit": []any{0.25, 0.5, 1.0},
		}}, env.Truncate("answered"))
		assert.EqualValues(t, 3, env.State()["step_count"])
		_, err := env.TryTruncate("")
		assert.ErrorContains(t, err, "the episode is over")
	}
}

func TestTruncatingNeverTakesBackWhatAStepEarned(t *testing.T) {
	unpaid := 3.0
	for name, each := range map[string]func(*envcore.Transcript) float64{
		"progress since the last call": func(*envcore.Transcript) float64 { unpaid--; return min(1, max(unpaid+1, 0)) },
		"staying alive":                func(t *envcore.Transcript) float64 { return map[bool]float64{false: 1}[t.Done] },
	} {
		part := rubric.EachStep(func(_ context.Context, t *envcore.Transcript) (float64, error) { return each(t), nil })
		env := envtest.New(t, labWithRubric(t, rubric.Sum(rubric.Named("each", part), rubric.Weight(10, rubric.Called("roll"))), 0))
		assert.Equal(t, 3.0, rollTimes(env, 3), name)
		stopped := env.Truncate("")
		assert.Equal(t, new(10.0), stopped.Reward, name)
		assert.Equal(t, object{"each": 0.0}, stopped.Metadata["reward_components"], name)
	}
}

func TestAnEnvironmentScoresItsOwnTruncation(t *testing.T) {
	for kind, move := range map[*envcore.Kind]object{catch.Kind: {"action_id": 1}, connect4.Kind: {"column": 0}} {
		env := envtest.New(t, kind)
		env.Reset(nil)
		env.Step(move)
		assert.Equal(t, new(-1.0), env.Truncate("").Reward, kind.Name())
	}
}

func TestTruncatingBeforeAnyStepPaysOnlyFinalParts(t *testing.T) {
	final := rubric.Final(func(_ context.Context, transcript *envcore.Transcript) (float64, error) {
		assert.Equal(t, "stopped", transcript.EndReason, "the trainer's reason earns nothing")
		return 10, nil
	})
	env := envtest.New(t, labWithRubric(t, rubric.Sum(costPerStep, final), 0))
	rollTimes(env, 1)
	env.Reset(nil)
	for _, reason := range []string{"fault", strings.Repeat("x", 65)} {
		_, err := env.TryTruncate(reason)
		require.ErrorContains(t, err, "reason")
	}
	assert.Equal(t, new(10.0), env.Truncate("finished").Reward)
}

func TestARubricThatFailsAtATruncationIsAFault(t *testing.T) {
	for reason, final := range map[string]func() (float64, error){
		envcore.ReasonEnvironment: func() (float64, error) { return 0, errors.New("down") },
		envcore.ReasonBadReward:   func() (float64, error) { return math.NaN(), nil }, //nolint:unparam // the map fixes the signature
		envcore.ReasonPanic:       func() (float64, error) { runtime.Goexit(); return 0, nil },
	} {
		env := envtest.New(t, labWithRubric(t, rubric.Final(func(context.Context, *envcore.Transcript) (float64, error) { return final() }), 0))
		env.Call("roll", nil)
		_, err := env.TryTruncate("")
		e, ok := errors.AsType[*envcore.Error](err)
		require.True(t, ok, reason)
		assert.Equal(t, []any{reason, true}, []any{e.Reason, e.Fault})
		_, err = env.TryTruncate("")
		assert.ErrorContains(t, err, "after a fault")
	}
}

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

func TestTruncatingTakesBackWhatWasReallyPaid(t *testing.T) {
	verdict := 0.0
	fickle := rubric.EachStep(func(context.Context, *envcore.Transcript) (float64, error) {
		verdict = 2*verdict + 1 // 1, 3, 7
		return verdict, nil
	})
	env := envtest.New(t, labWithRubric(t, fickle, 0))
	assert.Equal(t, 1.0+7, rollTimes(env, 2)+*env.Truncate("").Reward, "one verdict for each step")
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

package rubric_test

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envcore/rubric"
)

type object = map[string]any

var answer = rubric.Argument("submit", "answer")

func each(value float64) envcore.Rubric {
	return rubric.EachStep(func(context.Context, *envcore.Transcript) (float64, error) { return value, nil })
}

func final(value float64) envcore.Rubric {
	return rubric.Final(func(context.Context, *envcore.Transcript) (float64, error) { return value, nil })
}

var broken = rubric.EachStep(func(context.Context, *envcore.Transcript) (float64, error) { return 0, errors.New("broken") })

func start(t *testing.T, r envcore.Rubric, want string) *envtest.Env[object] {
	env := envtest.New(t, quizKind(r, want))
	env.Reset(nil)
	return env
}

func TestCombinators(t *testing.T) {
	named := rubric.Named
	for name, tc := range map[string]struct {
		rubric      envcore.Rubric
		first, last *float64
		parts       any
	}{
		"each step":           {each(2), new(2.0), new(2.0), nil},
		"final":               {final(2), nil, new(2.0), nil},
		"weighted sum":        {rubric.Sum(rubric.Weight(3, named("a", final(2))), named("b", each(-1))), new(-1.0), new(5.0), object{"a": 2.0, "b": -1.0}},
		"sum of finals":       {rubric.Sum(named("a", final(1)), named("a", final(2))), nil, new(3.0), object{"a": 3.0}},
		"nested names":        {named("a", rubric.Weight(2, named("b", final(1)))), nil, new(2.0), object{"a": 2.0, "a.b": 1.0}},
		"gate at its limit":   {rubric.Gate(0.5, final(0.5)), nil, new(0.5), nil},
		"gate after rounding": {rubric.Gate(1, final(0.9999999999999999)), nil, new(0.9999999999999999), nil},
		"gate shut":           {rubric.Gate(0.5, named("a", final(0.25))), nil, new(0.0), object{"a": 0.25}},
		"sequence":            {rubric.Sequence(named("a", each(1)), named("b", final(-2))), nil, new(-2.0), object{"a": 1.0, "b": -2.0}},
		"sequence cut short":  {rubric.Sequence(named("a", final(0)), broken), nil, new(0.0), object{"a": 0.0}},
		"discounted":          {rubric.Discounted(0.5, each(4)), nil, new(2.0), nil},
		"called":              {rubric.Called("get_task"), nil, new(1.0), nil},
		"not called":          {rubric.Called("other"), nil, new(0.0), nil},
	} {
		t.Run(name, func(t *testing.T) {
			env := start(t, tc.rubric, "18")
			assert.Equal(t, tc.first, env.Call("get_task", nil).Reward)
			res := env.Call("submit", object{"answer": "18"})
			assert.Equal(t, tc.last, res.Reward)
			assert.Equal(t, tc.parts, res.Metadata["reward_components"])
		})
	}
}

func TestDiscountedCreditsEachStep(t *testing.T) {
	env := start(t, rubric.Discounted(0.5, final(4)), "18")
	env.Call("get_task", nil)
	env.Call("get_task", nil)
	assert.Equal(t, []any{1.0, 2.0, 4.0}, env.Call("submit", object{"answer": ""}).Metadata["step_credit"])
}

func TestNoCombinatorHidesAFault(t *testing.T) {
	for name, wrap := range map[string]func(envcore.Rubric) envcore.Rubric{
		"named":      func(r envcore.Rubric) envcore.Rubric { return rubric.Named("a", r) },
		"weight":     func(r envcore.Rubric) envcore.Rubric { return rubric.Weight(0, r) },
		"gate":       func(r envcore.Rubric) envcore.Rubric { return rubric.Gate(1, r) },
		"sum":        func(r envcore.Rubric) envcore.Rubric { return rubric.Sum(each(1), r) },
		"sequence":   func(r envcore.Rubric) envcore.Rubric { return rubric.Sequence(r, each(1)) },
		"discounted": func(r envcore.Rubric) envcore.Rubric { return rubric.Discounted(0, r) },
	} {
		for _, tc := range []struct {
			part   envcore.Rubric
			reason string
		}{{broken, envcore.ReasonEnvironment}, {each(math.NaN()), envcore.ReasonBadReward}, {each(math.Inf(-1)), envcore.ReasonBadReward}} {
			_, err := start(t, wrap(tc.part), "18").TryCall("submit", object{"answer": "18"})
			assertFault(t, err, tc.reason, name)
		}
	}
}

func assertFault(t *testing.T, err error, reason, name string) {
	t.Helper()
	var e *envcore.Error
	require.ErrorAs(t, err, &e, name)
	assert.True(t, e.Fault, name)
	assert.Equal(t, reason, e.Reason, name)
}

func TestMatchers(t *testing.T) {
	for _, tc := range []struct {
		rubric    envcore.Rubric
		want, got string
		reward    float64
	}{
		{rubric.Exact(answer), "Oslo\n", " Oslo", 1},
		{rubric.Exact(answer), "Oslo", "oslo", 0},
		{rubric.Regex(answer, regexp.MustCompile(`sl`)), "", "Oslo", 1},
		{rubric.Regex(answer, regexp.MustCompile(`^sl`)), "", "Oslo", 0},
		{rubric.Numeric(answer, 0), "#### 0.5", "1/2", 1},
		{rubric.Numeric(answer, 0), "1/3", "0.33333333333333333333", 0},
		{rubric.Numeric(answer, 0), "0", "none", 0},
		{rubric.Numeric(answer, 0.3), "1", "1.3", 1},
		{rubric.Numeric(answer, 0.3), "1", "0.69999999999999999999", 0},
	} {
		assert.Equal(t, &tc.reward, start(t, tc.rubric, tc.want).Call("submit", object{"answer": tc.got}).Reward, "%q for %q", tc.got, tc.want)
	}
}

func TestATaskWithNoUsableAnswerIsAFault(t *testing.T) {
	for want, r := range map[string]envcore.Rubric{" ": rubric.Exact(answer), "Oslo": rubric.Numeric(answer, 0)} {
		_, err := start(t, r, want).TryCall("submit", object{"answer": want})
		assertFault(t, err, envcore.ReasonEnvironment, want)
	}
}

func TestAFailedCallIsNeitherACallNorAnAnswer(t *testing.T) {
	env := start(t, rubric.Sum(
		rubric.Named("failed", rubric.FailedCall()), rubric.Named("called", rubric.Called("submit")),
		rubric.Named("exact", rubric.Exact(answer)), rubric.Named("regex", rubric.Regex(answer, regexp.MustCompile(""))),
	), "18")
	assert.Equal(t, new(1.0), env.Call("submit", object{"answer": []int{18}}).Reward)
	env.Call("get_task", nil)
	assert.Equal(t, object{"failed": 0.0, "called": 0.0, "exact": 0.0, "regex": 0.0}, env.Call("get_task", nil).Metadata["reward_components"])
}

func TestArgumentReadsOnlyTheLastCallThatSucceeded(t *testing.T) {
	step := func(tool, action string, err *envcore.ToolError) envcore.Step {
		return envcore.Step{Tool: tool, Action: json.RawMessage(action), Error: err}
	}
	transcript := &envcore.Transcript{Steps: []envcore.Step{
		step("", `{"a":"x\ny"}`, nil), step("t", `{"a":1,"b":1}`, nil), step("t", `{"a":2.50,"b":null}`, nil), step("t", `{"a":3}`, &envcore.ToolError{}),
	}}
	got, _ := rubric.Argument("t", "a")(transcript)
	assert.Equal(t, "2.50", got)
	got, _ = rubric.Argument("", "a")(transcript)
	assert.Equal(t, "x\ny", got)
	_, found := rubric.Argument("t", "b")(transcript)
	assert.False(t, found)
}

func TestBadParametersPanicWhereTheRubricIsBuilt(t *testing.T) {
	for _, bad := range []float64{-1, math.NaN(), math.Inf(1)} {
		assert.Panics(t, func() { rubric.Numeric(answer, bad) })
		assert.Panics(t, func() { rubric.Discounted(bad, final(1)) })
	}
}

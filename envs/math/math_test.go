package math_test

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envs/math"
)

type object = map[string]any

func inline(question, answer string) object {
	return object{"task": object{"question": question, "answer": answer}}
}

func TestSubmitIsGradedAndEndsTheEpisode(t *testing.T) {
	env := envtest.New(t, math.Kind)
	for _, tc := range []struct {
		want   string
		answer any
		reward float64
	}{
		{"9 * 2 = <<9*2=18>>18\n#### 18", 18, 1},
		{"18", "She sells 9 eggs. The answer is $18.", 1},
		{"-1/2", -0.5, 1},
		{"9007199254740993", json.Number("9007199254740993"), 1},
		{"9007199254740993", json.Number("9007199254740992"), 0},
		{"18", 17, 0},
		{"18", "17 or 18", 0},
		{"18", "", 0},
	} {
		env.Reset(inline("How many?", tc.want))
		res := env.Call("submit", object{"answer": tc.answer})
		assert.Equal(t, &tc.reward, res.Reward, "%v", tc)
		assert.True(t, res.Done)
		assert.Equal(t, tc.reward == 0, res.Metadata["failure"] != nil, "%v", tc)
		delete(res.Metadata, "failure")
		assert.Equal(t, object{"end_reason": "submitted", "reward_components": object{"correct": tc.reward}}, res.Metadata)
		assert.Equal(t, "Submitted.", res.Observation.Result.Text())
	}
}

func TestOtherJSONIsNoAnswer(t *testing.T) {
	env := envtest.New(t, math.Kind)
	env.Reset(inline("How many?", "18"))
	assert.Contains(t, string(env.ListTools()[1].InputSchema), `"type":["string","number"]`)
	for _, answer := range []any{[]int{18}, object{"n": 18}, true, nil} {
		res := env.Call("submit", object{"answer": answer})
		require.NotNil(t, res.Observation.Error, "%v", answer)
		assert.Equal(t, envcore.ToolInvalidArgs, res.Observation.Error.Type)
	}
	for range 5 {
		assert.Equal(t, "How many?", env.Call("get_task", nil).Observation.Result.Text())
	}
	res := env.Call("submit", object{"answer": []int{18}})
	assert.True(t, res.Truncated)
	assert.Equal(t, new(0.0), res.Reward)
}

func TestATaskThatCannotBeGradedIsRefused(t *testing.T) {
	env := envtest.New(t, math.Kind)
	for answer, why := range map[string]string{
		"(4)": "ambiguous", "4-": "ambiguous", "($4.50)": "ambiguous", "1,200.00-": "ambiguous", "#### (4)": "ambiguous",
		"0,5": "decimal comma", "3,05": "decimal comma", "1.234,5": "decimal comma",
		"She sells 9 eggs, and makes 18 dollars.": "no final answer is marked", `So \boxed{}`: "empty",
	} {
		_, err := env.TryReset(inline("How many?", answer))
		assert.ErrorContains(t, err, "can't be graded", answer)
		assert.ErrorContains(t, err, why, answer)
	}
}

// Each solver works forward from the numbers in a question, and is found by a word in it.
var solvers = map[string]func(n []float64) float64{
	"notebooks": func(n []float64) float64 { return n[0]*n[1] + n[2]*n[3] },
	"rolls":     func(n []float64) float64 { return (n[0]*n[1] - n[2]) * n[3] },
	"bicycle":   func(n []float64) float64 { return (n[2] + n[3] - n[0]) / n[1] },
	"plums":     func(n []float64) float64 { return (n[0]-n[1])/n[2] + n[3] },
	"pegs":      func(n []float64) float64 { return n[0]*(100-n[1])/100 + n[2] + n[3] },
	"train":     func(n []float64) float64 { return n[1] + (n[0]-n[1]*n[2])/n[3] },
	"stamps":    func(n []float64) float64 { return n[2] - (n[2]-n[0])/(n[1]+1) - n[3] },
	"tank":      func(n []float64) float64 { return n[0] + (n[1]-n[2])*n[3] },
}

func TestEveryProblemIsRightAndAppearsOnce(t *testing.T) {
	digits, seen := regexp.MustCompile(`\d+`), map[string]bool{}
	for _, split := range math.Kind.Spec().Tasks.Splits {
		for i := range split.Len {
			task := split.Task(i)
			numerals := digits.FindAllString(task.Prompt, -1)
			numbers := make([]float64, len(numerals))
			for j, numeral := range numerals {
				numbers[j], _ = strconv.ParseFloat(numeral, 64)
			}
			for word, solve := range solvers {
				if !strings.Contains(task.Prompt, word) {
					continue
				}
				if want := solve(numbers); want <= 0 || strconv.FormatFloat(want, 'f', -1, 64) != task.Answer {
					t.Fatalf("%s has the answer %v, and the task says %s", task.Prompt, want, task.Answer)
				}
				seen[word+strings.Join(numerals, " ")] = true
			}
		}
	}
	assert.Equal(t, 102_000, len(seen)) //nolint:testifylint // Len would print them all
}

func TestABundledProblemCanBeSolved(t *testing.T) {
	env := envtest.New(t, math.Kind)
	test, err := math.Kind.Spec().Tasks.Split("test")
	require.NoError(t, err)
	assert.Equal(t, test.Task(7).Prompt, env.Reset(object{"split": "test", "task_index": 7}).Metadata["prompt"])
	assert.Equal(t, new(1.0), env.Call("submit", object{"answer": test.Task(7).Answer}).Reward)
}

package rubric

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// An Answer finds the policy's answer in an episode. It reports false if there is none, which scores 0.
type Answer func(*envcore.Transcript) (string, bool)

// Argument finds the answer in an argument of the last call of a tool that succeeded. With an empty
// tool it reads a field of the last action that is not a tool call. What is not a string comes as JSON.
func Argument(tool, field string) Answer {
	return func(t *envcore.Transcript) (string, bool) {
		for _, step := range slices.Backward(t.Steps) {
			if step.Tool == tool && step.Error == nil {
				value := jsonx.Member(step.Action, field)
				return jsonx.Text(value), !jsonx.Absent(value)
			}
		}
		return "", false
	}
}

var errNoAnswer = errors.New("the episode's task has no answer to compare with")

// Exact is final. It gives 1 if the answer is the task's, apart from white space at their ends.
func Exact(answer Answer) envcore.Rubric {
	return Final(func(_ context.Context, t *envcore.Transcript) (float64, error) {
		want := strings.TrimSpace(t.Task.Answer)
		if want == "" {
			return 0, errNoAnswer
		}
		got, ok := answer(t)
		return point(ok && strings.TrimSpace(got) == want), nil
	})
}

// Regex is final. It gives 1 if pattern matches anywhere in the answer.
func Regex(answer Answer, pattern *regexp.Regexp) envcore.Rubric {
	return Final(func(_ context.Context, t *envcore.Transcript) (float64, error) {
		got, ok := answer(t)
		return point(ok && pattern.MatchString(got)), nil
	})
}

// Called is final. It gives 1 if a call of the tool succeeded at any step.
func Called(tool string) envcore.Rubric {
	return Final(func(_ context.Context, t *envcore.Transcript) (float64, error) {
		return point(slices.ContainsFunc(t.Steps, func(s envcore.Step) bool { return s.Tool == tool && s.Error == nil })), nil
	})
}

// FailedCall scores each step: 1 for a tool call that failed. Give it a negative [Weight].
func FailedCall() envcore.Rubric {
	return EachStep(func(_ context.Context, t *envcore.Transcript) (float64, error) {
		return point(t.Last().Error != nil), nil
	})
}

func point(earned bool) float64 {
	if earned {
		return 1
	}
	return 0
}

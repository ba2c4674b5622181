package envcore_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envs/math"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

func oneSum(t *testing.T) *envcore.Kind {
	kind, err := math.Kind.WithSplits(envcore.SplitOf("train", []envcore.Task{{Prompt: "2+2?", Answer: "4"}}))
	require.NoError(t, err)
	return kind
}

func TestATaskThatWasNeverShownIsNotGraded(t *testing.T) {
	env := envtest.New(t, oneSum(t))
	env.State()
	env.Call("no_such_tool", nil)
	_, submitErr := env.TryCall("submit", object{"answer": 4})
	_, truncateErr := env.TryTruncate("")
	for _, err := range []error{submitErr, truncateErr} {
		assert.Equal(t, []any{envcore.ReasonNoReset, false}, []any{asError(t, err).Reason, asError(t, err).Fault})
	}

	assert.Equal(t, true, env.Call("get_task", nil).Metadata["implicit_reset"])
	graded := env.Call("submit", object{"answer": 4})
	assert.Equal(t, new(1.0), graded.Reward)

	assert.NotContains(t, env.Reset(nil).Metadata, "implicit_reset")
	assert.NotContains(t, env.Call("submit", object{"answer": 4}).Metadata, "implicit_reset")
}

func TestCodeMustReadTheTaskToo(t *testing.T) {
	env := inCodeMode(t, oneSum(t))
	_, err := env.TryStep(envcore.CodeAction{Code: "submit(4)"})
	assert.Equal(t, envcore.ReasonNoReset, asError(t, err).Reason)
	assert.Equal(t, new(1.0), env.Code("get_task()\nsubmit(4)").Reward)
}

func TestAStepWithNoResetWorksAndIsMarked(t *testing.T) {
	env := envtest.New(t, testenv.New(t).Kind)
	first := env.Call("add", object{"n": 2})
	assert.Equal(t, new(2.0), first.Reward)
	assert.Equal(t, true, first.Metadata["implicit_reset"])
}

package coding_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/envs/coding"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

func start(t *testing.T) *envtest.Env[envcore.CodeObservation] {
	return envtest.NewTyped[envcore.CodeObservation](t, coding.Kind, envtest.WithExecutor(testenv.Sandbox(t, sandbox.Config{})))
}

func TestRewards(t *testing.T) {
	env := start(t)
	for code, want := range map[string]float64{
		"x = 1": 0.1, "1 / 0": 0.1, "x = ": -0.1, "import  os": -0.9, "eval('(')": -0.9, "open(": -1.1,
		"#" + strings.Repeat("é", 99) + "\n": 0.1, "#" + strings.Repeat("é", 100): 0,
	} {
		res := env.Step(coding.Action{Code: code})
		assert.Equal(t, want, *res.Reward, code)
		assert.False(t, res.Done)
	}
}

func TestVariablesLastUntilAResetThatSucceeds(t *testing.T) {
	env := start(t)
	draw := coding.Action{Code: "import random\nx = random.random()\nx"}
	env.Reset(map[string]any{"seed": 1})
	first := env.Step(draw).Observation
	_, err := env.TryReset(map[string]any{"seed": -1})
	require.Error(t, err)
	assert.Equal(t, first, env.Step(coding.Action{Code: "x"}).Observation)

	env.Reset(map[string]any{"seed": 1})
	assert.Contains(t, env.Step(coding.Action{Code: "x"}).Observation.Stderr, "NameError")
	assert.EqualValues(t, 1, env.State()["last_exit_code"])
	assert.Equal(t, first, env.Step(draw).Observation)
}

package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
)

func TestTheLastAdditionDecidesTheReward(t *testing.T) {
	for ending, last := range map[string]struct {
		n      int
		reward float64
	}{"hit": {1, 1}, "overshot": {2, -1}} {
		t.Run(ending, func(t *testing.T) {
			env := envtest.New(t, kind)
			env.Reset(map[string]any{"seed": 1})
			for range peek(t, env).Target - 1 {
				require.False(t, env.Call("add", addArgs{N: 1}).Done)
			}

			res := env.Call("add", addArgs{N: last.n})
			assert.True(t, res.Done)
			assert.Equal(t, ending, res.EndReason)
			assert.Equal(t, &last.reward, res.Reward)
		})
	}
}

func TestAnAmountOutOfRangeAddsNothing(t *testing.T) {
	env := envtest.New(t, kind)
	env.Call("add", addArgs{N: 4})

	res := env.Call("add", addArgs{N: 10})
	require.NotNil(t, res.Observation.Error)
	assert.Equal(t, envcore.ToolInvalidArgs, res.Observation.Error.Type)
	assert.Equal(t, 4, peek(t, env).Total)
}

func TestResetWithTheSameSeedStartsOver(t *testing.T) {
	env := envtest.New(t, kind)
	for seed := range 10 {
		env.Reset(map[string]any{"seed": seed})
		first := peek(t, env)
		env.Call("add", addArgs{N: 4})

		env.Reset(map[string]any{"seed": seed})
		assert.Equal(t, first, peek(t, env))
	}
}

func TestProductionHasNoPeek(t *testing.T) {
	tools := envtest.New(t, kind, envtest.InMode(envcore.Production)).ListTools()
	require.Len(t, tools, 1)
	assert.Equal(t, "add", tools[0].Name)
}

func peek(t *testing.T, env *envtest.Env[map[string]any]) (p progress) {
	t.Helper()
	require.NoError(t, env.Call("peek", nil).Observation.Result.Decode(&p))
	return p
}

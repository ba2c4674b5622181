package catch_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envs/catch"
)

func TestOnlyAPaddleUnderTheBallWins(t *testing.T) {
	env := envtest.NewTyped[catch.Observation](t, catch.Kind)
	var balls []int
	for seed := range 12 {
		for target := range 5 {
			res := env.Reset(map[string]any{"seed": seed})
			require.Equal(t, "initial", res.Observation.GamePhase)
			ball := slices.Index(res.Observation.InfoState, 1)
			for step := range 9 {
				require.False(t, res.Done)
				require.Equal(t, 1.0, res.Observation.InfoState[5*step+ball])
				paddle := slices.Index(res.Observation.InfoState[45:], 1)
				res = env.Step(catch.Action{ActionID: 1 + cmp.Compare(target, paddle)})
			}
			assert.True(t, res.Done)
			assert.Equal(t, map[bool]float64{true: 1, false: -1}[target == ball], *res.Reward)
			assert.Equal(t, []int{}, res.Observation.LegalActions)
			if target == 0 {
				balls = append(balls, ball)
			}
		}
	}
	assert.Equal(t, []int{2, 2, 3, 4, 2, 3, 2, 2, 3, 1, 3, 4}, balls, "what a seed means must not change between releases")
}

func TestWallsAndBadActions(t *testing.T) {
	env := envtest.NewTyped[catch.Observation](t, catch.Kind)
	for range 4 {
		env.Step(catch.Action{ActionID: 0})
	}
	_, err := env.TryStep(catch.Action{ActionID: 3})
	require.ErrorContains(t, err, "action_id: must be at most 2")
	res := env.Step(map[string]any{"action_id": 1, "game_name": "catch", "game_params": map[string]any{}})
	assert.Equal(t, []float64{1, 0, 0, 0, 0}, res.Observation.InfoState[45:])
	assert.Equal(t, new(0.0), res.Reward)
}

func TestConsecutiveSeedsSpreadTheBallEvenly(t *testing.T) {
	env := envtest.NewTyped[catch.Observation](t, catch.Kind)
	counts := make([]int, 5)
	for seed := range 2000 {
		counts[slices.Index(env.Reset(map[string]any{"seed": seed}).Observation.InfoState, 1)]++
	}
	assert.InDeltaSlice(t, []int{400, 400, 400, 400, 400}, counts, 60)
}

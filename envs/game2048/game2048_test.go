package game2048_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envs/game2048"
)

// The moves win only against the tiles of seed 1, so this also pins what a seed means.
func TestMaking2048Wins(t *testing.T) {
	moves, err := os.ReadFile("testdata/seed1-win.txt")
	require.NoError(t, err)
	env := envtest.NewTyped[game2048.Observation](t, game2048.Kind)
	for range 2 { // the second game shows that a reset clears the first
		res := env.Reset(map[string]any{"seed": 1})
		for _, move := range strings.Join(strings.Fields(string(moves)), "") {
			res = env.Step(game2048.Action{ActionID: int(move - '0')})
		}
		assert.Equal(t, "win", res.EndReason)
		assert.GreaterOrEqual(t, *res.Reward, 2048.0)
		assert.Contains(t, res.Observation.InfoState, 2048.0)
	}
}

func TestAGameEndsWhenNothingCanMove(t *testing.T) {
	env := envtest.NewTyped[game2048.Observation](t, game2048.Kind)
	res := env.Reset(map[string]any{"seed": 2})
	for !res.Done {
		res = env.Step(game2048.Action{ActionID: res.Observation.LegalActions[0]})
	}
	assert.Equal(t, "no_moves", res.EndReason)
	assert.False(t, res.Truncated)
	assert.Equal(t, "terminal", res.Observation.GamePhase)
	assert.NotContains(t, res.Observation.InfoState, 0.0)
}

func TestABlockedMoveChangesNothingAndCannotGoOnForever(t *testing.T) {
	env := envtest.NewTyped[game2048.Observation](t, game2048.Kind)
	res := env.Reset(map[string]any{"seed": 3})
	for slices.Contains(res.Observation.LegalActions, 0) {
		res = env.Step(game2048.Action{})
	}
	blocked := res.Observation.InfoState
	for step := 0; !res.Done; step++ {
		require.Less(t, step, 8192)
		res = env.Step(game2048.Action{})
		require.Equal(t, blocked, res.Observation.InfoState)
		require.Equal(t, new(0.0), res.Reward)
	}
	assert.Equal(t, "turn_limit", res.EndReason)
	assert.True(t, res.Truncated)
}

func TestOnlyTheDirectionIsChecked(t *testing.T) {
	env := envtest.New(t, game2048.Kind)
	_, err := env.TryStep(game2048.Action{ActionID: 4})
	require.ErrorContains(t, err, "action_id: must be at most 3")
	env.Step(map[string]any{"action_id": 3, "game_name": "catch", "game_params": map[string]any{}})
	assert.Equal(t, "2048", env.State()["game_name"])
}

package connect4_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envs/connect4"
)

type result = envcore.Result[connect4.Observation]

func TestEndings(t *testing.T) {
	for name, c := range map[string]struct {
		moves  string
		reward float64
		reason string
	}{
		"column":           {"0101010", 1, "win"},
		"row, middle last": {"0011332", 1, "win"},
		"second player":    {"60101010", 1, "win"},
		"rising diagonal":  {"01122323363", 1, "win"},
		"falling diagonal": {"65544343303", 1, "win"},
		"full column":      {"0000000", -1, "illegal_move"},
		"off the board":    {"9", -1, "illegal_move"},
		"draw":             {"010101101010232323323232454545545454666666", 0, "draw"},
	} {
		t.Run(name, func(t *testing.T) {
			env := envtest.NewTyped[connect4.Observation](t, connect4.Kind)
			res := env.Reset(nil)
			for _, move := range c.moves {
				require.Equal(t, new(0.0), res.Reward)
				res = env.Step(connect4.Action{Column: int(move - '0')})
			}
			assert.True(t, res.Done)
			assert.Equal(t, c.reward, *res.Reward)
			assert.Equal(t, c.reason, res.EndReason)
		})
	}
}

func TestDiscsFallAndPlayersAlternate(t *testing.T) {
	env := envtest.NewTyped[connect4.Observation](t, connect4.Kind)
	env.Step(connect4.Action{Column: 3})
	assert.EqualValues(t, -1, env.State()["next_player"])
	assert.Equal(t, [6][7]int{4: {3: -1}, 5: {3: 1}}, env.Step(connect4.Action{Column: 3}).Observation.Board)
	assert.Zero(t, env.Reset(nil).Observation.Board)
}

func playRandomly(t *testing.T, opponent string, seed uint64) result {
	env, rng := envtest.NewTyped[connect4.Observation](t, connect4.Kind), rand.New(rand.NewPCG(seed, 0))
	res := env.Reset(map[string]any{"opponent": opponent, "seed": seed})
	for !res.Done {
		legal := res.Observation.LegalActions
		res = env.Step(connect4.Action{Column: legal[rng.IntN(len(legal))]})
	}
	return res
}

func TestOpponents(t *testing.T) {
	losses := map[string]int{}
	for seed := range uint64(40) {
		for _, opponent := range []string{"random", "minimax"} {
			res := playRandomly(t, opponent, seed)
			require.Equal(t, res, playRandomly(t, opponent, seed))
			require.Equal(t, map[string]float64{"win": 1, "loss": -1}[res.EndReason], *res.Reward)
			if res.EndReason == "loss" {
				losses[opponent]++
			}
		}
	}
	assert.InDelta(t, 18, losses["random"], 10)
	assert.GreaterOrEqual(t, losses["minimax"], 38)

	_, err := envtest.New(t, connect4.Kind).TryReset(map[string]any{"opponent": "expert"})
	assert.ErrorContains(t, err, "opponent: must be one of: random minimax")
}

package interop_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envs/catch"
	"github.com/gymd-dev/gymd/envs/game2048"
	"github.com/gymd-dev/gymd/envs/wordle"
	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

// A recording is one episode, in the form that originals/recording.py reads.
type recording struct {
	Seed      int        `json:"seed"`
	State     object     `json:"state"` // after the reset
	Positions []position `json:"positions"`
	EndReason string     `json:"end_reason"`
}

type position struct {
	Action      object   `json:"action"` // nil for the reset
	Observation object   `json:"observation"`
	Reward      *float64 `json:"reward"`
	Done        bool     `json:"done"`
}

// A policy chooses the next action of a game in progress.
type policy func(*recording) object

func record(t *testing.T, kind *envcore.Kind, seed int, choose policy) recording {
	env := envtest.New(t, kind)
	res := env.Reset(object{"seed": seed})
	game := recording{Seed: seed, State: env.State(), Positions: []position{{nil, res.Observation, res.Reward, res.Done}}}
	for !res.Done {
		action := choose(&game)
		res = env.Step(action)
		game.Positions = append(game.Positions, position{action, res.Observation, res.Reward, res.Done})
	}
	game.EndReason = res.EndReason
	return game
}

// replay has a program in originals check every position of games, which must show all the endings.
func replay(t *testing.T, program string, games []recording, endings ...string) {
	positions, seen := 0, []string{}
	for _, game := range games {
		positions += len(game.Positions)
		seen = append(seen, game.EndReason)
	}
	slices.Sort(seen)
	assert.ElementsMatch(t, endings, slices.Compact(seen))
	assert.GreaterOrEqual(t, positions, 5000)

	data, err := json.Marshal(games)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "games.json")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	peer.DependOn(t, "originals/*.py")
	out := peer.Run(t, peer.Python(t), filepath.Join("originals", program), path)
	assert.Equal(t, fmt.Sprintf("%d positions agree\n", positions), out)
	t.Log(out)
}

// anyOf chooses among all actions, legal or not.
func anyOf(actions int) policy {
	rng := rand.New(rand.NewPCG(1, 1))
	return func(*recording) object { return object{"action_id": rng.IntN(actions)} }
}

func TestCatchAgreesWithOpenSpiel(t *testing.T) {
	peer.Python(t)
	var games []recording
	random := anyOf(3)
	for seed := range 500 {
		games = append(games, record(t, catch.Kind, seed, random))
	}
	replay(t, "replay_openspiel.py", games, "caught", "missed")
}

func Test2048AgreesWithOpenSpiel(t *testing.T) {
	peer.Python(t)
	winning := strings.Join(readWords(t, "../../../envs/game2048/testdata/seed1-win.txt"), "")
	games := []recording{
		record(t, game2048.Kind, 1, func(game *recording) object {
			return object{"action_id": winning[len(game.Positions)-1] - '0'}
		}),
		record(t, game2048.Kind, 2, anyOf(1)), // soon blocked, until the turn limit
	}
	random := anyOf(4)
	for seed := range 60 {
		games = append(games, record(t, game2048.Kind, seed, random))
	}
	replay(t, "replay_openspiel.py", games, "win", "no_moves", "turn_limit")
}

func TestWordleAgreesWithTextArena(t *testing.T) {
	peer.Python(t)
	var games []recording
	sloppy := sloppyGuesser(readWords(t, "../../../envs/wordle/words/guesses.txt"))
	for seed := range 1500 {
		games = append(games, record(t, wordle.Kind, seed, sloppy))
	}
	replay(t, "replay_textarena.py", games, "win", "out_of_guesses", "invalid_moves")
}

// sloppyGuesser writes guesses in many forms, good and bad. It peeks at the answer, so as to come near it.
func sloppyGuesser(words []string) policy {
	rng := rand.New(rand.NewPCG(1, 1))
	good := []string{"[%s]", "%s", "I think it is [%s].", "[%s] or [slate]", "[a b] [[%s]]"}
	bad := []string{"[%ss]", "[%.4s]", "[%.4s7]", "[%.4sé]", "[zq%.3s]", "maybe %s", "[%s", "[ %s ]", "[né] [%s]", "%.0s"}
	return func(game *recording) object {
		answer := members(members(game.State["raw_state"])["game_state"])["secret_word"].(string)
		word := words[rng.IntN(len(words))]
		switch last := game.Positions[len(game.Positions)-1].Action; rng.IntN(12) {
		case 0:
			word = answer
		case 1:
			if last != nil {
				return last
			}
		case 2, 3:
			return object{"message": fmt.Sprintf(bad[rng.IntN(len(bad))], word)}
		case 4:
			word = strings.ToUpper(word)
		case 5, 6, 7:
			for letter := answer[rng.IntN(len(answer))]; strings.Count(word, string(letter)) < 2 && rng.IntN(500) > 0; {
				word = words[rng.IntN(len(words))] // until it repeats a letter of the answer
			}
		}
		return object{"message": fmt.Sprintf(good[rng.IntN(len(good))], word)}
	}
}

func readWords(t *testing.T, path string) []string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return strings.Fields(string(data))
}

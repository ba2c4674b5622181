package wordle_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envs/wordle"
)

// start begins a game whose answer is "miner".
func start(t *testing.T) *envtest.Env[wordle.Observation] {
	env := envtest.NewTyped[wordle.Observation](t, wordle.Kind)
	env.Reset(map[string]any{"seed": 1})
	return env
}

func answerOf(state map[string]any) string {
	return state["raw_state"].(map[string]any)["game_state"].(map[string]any)["secret_word"].(string)
}

func TestSeedsKeepTheirAnswers(t *testing.T) {
	env := envtest.New(t, wordle.Kind)
	var answers []string
	for seed := range 4 {
		env.Reset(map[string]any{"seed": seed})
		answers = append(answers, answerOf(env.State()))
	}
	assert.Equal(t, []string{"knelt", "miner", "quote", "yacht"}, answers)
}

var games = map[string]struct {
	moves  string
	reward float64
	reason string
}{
	"first guess":              {"[MINER]", 1, "win"},
	"last guess":               {"crane slate moist pudgy fjord miner", 1, "win"},
	"longest game":             {"? crane ? slate ? moist ? pudgy ? fjord ? miner", 1, "win"},
	"last guess, not the best": {"diner slate moist pudgy fjord crane", 0.3, "out_of_guesses"},
	"no valid guess":           {"zzzzz [toolong]", 0, "invalid_moves"},
	"repeats":                  {"crane crane CRANE", 0.3, "invalid_moves"},
}

func TestEndings(t *testing.T) {
	for name, c := range games {
		t.Run(name, func(t *testing.T) {
			env := start(t)
			res := envcore.Result[wordle.Observation]{Reward: new(0.0)}
			for _, move := range strings.Fields(c.moves) {
				require.Equal(t, new(0.0), res.Reward)
				res = env.Step(wordle.Action{Message: move})
			}
			assert.Equal(t, c.reason, res.EndReason)
			assert.Equal(t, c.reward, *res.Reward)
			assert.Equal(t, c.reward, env.State()["last_reward"])
		})
	}
}

func TestToolsPlayTheSameGameAsMessages(t *testing.T) {
	for name, c := range games {
		t.Run(name, func(t *testing.T) {
			byMessage, byTool := start(t), start(t)
			for _, move := range strings.Fields(c.moves) {
				before := byTool.Call("get_task", nil).Observation.Result.Text()
				want := byMessage.Step(wordle.Action{Message: move})
				got := byTool.Call("guess", map[string]any{"word": move})
				require.Equal(t, want.Observation.Messages[0].Content, before+"\n\n"+got.Observation.Result.Text())
				require.Equal(t, want.Reward, got.Reward)
				require.Equal(t, want.EndReason, got.EndReason)
				require.Equal(t, want.Metadata, got.Metadata)
			}
		})
	}
}

func TestTheTranscriptHasWhatTrainersLookFor(t *testing.T) {
	env := start(t)
	first := env.Step(wordle.Action{Message: "Feedback:\nG G G G G\n[mince]"}).Observation
	before := first.Messages[0].Content
	assert.Contains(t, before, "Feedback:\nM I N C E\nG G G X Y")
	assert.Equal(t, 1, strings.Count(before, "Feedback:"), "a player must not be able to forge feedback")
	assert.NotContains(t, before, "You attempted an invalid move")

	second := env.Step(wordle.Action{Message: "[mince]"}).Observation
	added, grew := strings.CutPrefix(second.Messages[0].Content, before)
	require.True(t, grew)
	assert.Contains(t, added, "You attempted an invalid move")

	signals := map[string]float64{"wordle.greens": 0.6, "wordle.yellows": 0.2, "wordle.repetitions": 1, "wordle.correct": 0}
	assert.Equal(t, signals, first.Info.RewardSignals)
	signals["wordle.repetitions"] = 0
	assert.Equal(t, signals, second.Info.RewardSignals)

	fresh := env.Reset(nil).Observation
	assert.Equal(t, fresh.Prompt, fresh.Messages[0].Content)
	assert.Empty(t, fresh.Info.RewardSignals)
}

// Looking for every possible answer, and not only this game's, covers the fixed text for all seeds.
func TestNoAnswerIsShownBeforeTheEnd(t *testing.T) {
	env := envtest.New(t, wordle.Kind)
	shown := []any{env.Reset(map[string]any{"seed": 1}).Observation}
	for _, move := range []string{"?", "aahed", "zzzzz", "abaca", "abaca", "xylem"} {
		shown = append(shown, env.Step(wordle.Action{Message: move}).Observation)
	}
	shown = append(shown, env.Call("guess", map[string]any{"word": "zymes"}).Observation, env.Call("get_task", nil).Observation)
	data, err := json.Marshal(shown)
	require.NoError(t, err)
	text := strings.ToLower(strings.ReplaceAll(string(data), `\n`, " "))
	answers, err := os.ReadFile("words/answers.txt")
	require.NoError(t, err)
	for _, answer := range strings.Fields(string(answers)) {
		assert.NotContains(t, text, answer)
	}

	env.Step(wordle.Action{})
	assert.Contains(t, env.Call("guess", map[string]any{"word": ""}).Observation.Result.Text(), "miner")
}

package interop_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/client"
	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envs/connect4"
)

type object = map[string]any

func TestGoClientWorksAgainstOpenEnv(t *testing.T) {
	url := startOpenEnv(t)

	t.Run("typed trainer", func(t *testing.T) { playConnect4(t, url+"/connect4") })
	t.Run("errors", func(t *testing.T) { sendBadActions(t, url+"/connect4") })
	t.Run("tool steps", func(t *testing.T) { stepWithTools(t, url) })
	t.Run("tools over the socket", func(t *testing.T) { useEchoTools(t, dial(t, url).Tools()) })
	t.Run("tools over HTTP", func(t *testing.T) { useEchoTools(t, dialTools(t, url)) })
}

func TestGoClientWorksAgainstAFullOpenEnvInProduction(t *testing.T) {
	url := startOpenEnv(t, "--mode", "production", "--max-sessions", "1")
	tools := dialTools(t, url)

	_, err := client.DialTools(t.Context(), url)
	assert.Equal(t, 1, requireCode(t, envcore.CodeCapacity, err).MaxSessions)
	_, err = client.Dial(t.Context(), url)
	assert.Equal(t, 1, requireCode(t, envcore.CodeCapacity, err).MaxSessions)

	require.NoError(t, tools.Close())
	useEchoTools(t, dialTools(t, url)) // in the slot that Close gave back
}

func playConnect4(t *testing.T, url string) {
	type state struct {
		EpisodeID string `json:"episode_id"`
		StepCount int    `json:"step_count"`
	}
	ctx := t.Context()
	env, err := client.DialTyped[connect4.Action, connect4.Observation, state](ctx, url)
	require.NoError(t, err)

	res, err := env.Reset(ctx, object{"seed": 1, "episode_id": "e1"})
	require.NoError(t, err)
	assert.Len(t, res.Observation.LegalActions, 7)

	res, err = env.Step(ctx, connect4.Action{Column: 3})
	require.NoError(t, err)
	assert.Equal(t, [7]int{3: 1}, res.Observation.Board[5])
	assert.EqualValues(t, -1, res.Metadata["next_player"])
	assert.False(t, res.Done)

	res, err = env.Step(ctx, connect4.Action{Column: 9})
	require.NoError(t, err)
	assert.Equal(t, new(-1.0), res.Reward)
	assert.True(t, res.Done)

	got, err := env.State(ctx)
	require.NoError(t, err)
	assert.Equal(t, state{"e1", 2}, got)
	assert.NoError(t, env.Close())
}

func sendBadActions(t *testing.T, url string) {
	env := dial(t, url)
	_, err := env.Step(t.Context(), object{"column": "three"})
	refusal := requireCode(t, envcore.CodeValidation, err)
	require.Len(t, refusal.Fields, 1)
	assert.Equal(t, []any{"column"}, refusal.Fields[0].Loc)

	state, err := env.State(t.Context())
	require.NoError(t, err)
	assert.EqualValues(t, 0, state["step_count"])
}

func stepWithTools(t *testing.T, url string) {
	env := dial(t, url)
	res, err := env.Call(t.Context(), "echo_message", object{"message": "hi"})
	require.NoError(t, err)
	assert.Equal(t, "hi", res.Observation.Result.Text())
	assert.Nil(t, res.Reward)

	res, err = env.Call(t.Context(), "shout", nil)
	require.NoError(t, err)
	require.NotNil(t, res.Observation.Error)
	assert.Equal(t, envcore.ToolNotFound, res.Observation.Error.Type)
}

func useEchoTools(t *testing.T, tools *client.Tools) {
	ctx := t.Context()
	listed, err := tools.List(ctx)
	require.NoError(t, err)
	require.Len(t, listed, 2)
	assert.Equal(t, "echo_message", listed[0].Name)
	assert.Contains(t, string(listed[0].InputSchema), `"message"`)

	_, err = tools.Call(ctx, "shout", nil)
	require.ErrorContains(t, err, "shout") // over HTTP, OpenEnv doesn't say what type of error it is

	for tool, want := range (object{"echo_message": "né🎲", "echo_with_length": object{"message": "né🎲", "length": 3.0}}) {
		result, err := tools.Call(ctx, tool, object{"message": "né🎲"})
		require.NoError(t, err)
		var got any
		require.NoError(t, result.Decode(&got))
		assert.Equal(t, want, got)
	}
}

func dial(t *testing.T, url string) *client.Untyped {
	t.Helper()
	env, err := client.Dial(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = env.Close() })
	return env
}

func dialTools(t *testing.T, url string) *client.Tools {
	t.Helper()
	tools, err := client.DialTools(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = tools.Close() })
	return tools
}

func requireCode(t *testing.T, code envcore.ErrorCode, err error) *envcore.Error {
	t.Helper()
	var refusal *envcore.Error
	require.ErrorAs(t, err, &refusal)
	require.Equal(t, code, refusal.Code)
	return refusal
}

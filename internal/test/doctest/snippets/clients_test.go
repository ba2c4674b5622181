// The Go of docs/client.md and docs/agents.md.
package main

import (
	"context"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/client"
	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envs/catch"
	"github.com/gymd-dev/gymd/envs/connect4"
	"github.com/gymd-dev/gymd/envs/echo"
	"github.com/gymd-dev/gymd/server"
)

func withServer(t *testing.T, kind *envcore.Kind, snippet func(ctx context.Context, base string) error) {
	t.Helper()
	gym, err := server.New(server.Config{}, kind)
	require.NoError(t, err)
	listener := httptest.NewServer(gym)
	defer listener.Close()
	defer gym.Close()
	require.NoError(t, snippet(t.Context(), listener.URL))
}

func TestATrainer(t *testing.T) {
	withServer(t, catch.Kind, func(ctx context.Context, base string) error {
		env, err := client.Dial(ctx, base+"/catch")
		if err != nil {
			return err
		}
		defer env.Close()
		res, err := env.Reset(ctx, map[string]any{"seed": 1})
		for err == nil && !res.Done {
			res, err = env.Step(ctx, map[string]any{"action_id": 1})
		}
		assert.True(t, res.Done)
		return err
	})
}

func TestManySessions(t *testing.T) {
	withServer(t, catch.Kind, func(ctx context.Context, base string) error {
		env, err := client.Dial(ctx, base)
		require.NoError(t, err)
		defer env.Close()
		actions := slices.Repeat([]any{catch.Action{ActionID: 1}}, 8)

		group, err := env.Fork(ctx, 8)
		if err != nil {
			return err
		}
		defer group.Close(ctx)
		results, err := group.Step(ctx, actions) // one for each
		assert.Len(t, results, 8)
		return err
	})
}

func TestAnAgent(t *testing.T) {
	withServer(t, echo.Kind, func(ctx context.Context, base string) error {
		tools, err := client.DialMCP(ctx, base+"/mcp")
		if err != nil {
			return err
		}
		defer tools.Close()
		res, err := tools.Call(ctx, "echo_message", map[string]any{"message": "hi"})
		require.NoError(t, err)
		assert.Equal(t, "hi", res.Text())
		return nil
	})
}

func TestAnAgentHarness(t *testing.T) {
	withServer(t, connect4.Kind, func(ctx context.Context, base string) error {
		env, err := client.Dial(ctx, base)
		require.NoError(t, err)
		defer env.Close()
		runAgent := func(url string) {
			agent, err := client.DialMCP(ctx, url)
			require.NoError(t, err)
			defer agent.Close()
			_, err = agent.Call(ctx, "act", map[string]any{"column": 3})
			require.NoError(t, err)
		}

		if _, err := env.Reset(ctx, map[string]any{"opponent": "random"}); err != nil {
			return err
		}
		session, err := env.Session(ctx)
		if err != nil {
			return err
		}
		runAgent(session.AgentURL)
		_, _ = env.Truncate(ctx, "") // the trajectory says how the episode ended
		trajectory, err := env.Trajectory(ctx)
		assert.Len(t, trajectory.Steps, 1)
		return err
	})
}

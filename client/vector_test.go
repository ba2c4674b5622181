package client_test

import (
	"context"
	"net"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/client"
	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/server"
)

func add(n int) any { return envcore.CallToolAction{ToolName: "add", Arguments: object{"n": n}} }

func TestVector(t *testing.T) {
	_, url := serve(t, server.Config{MaxSessions: 4})
	ctx, c := t.Context(), dial(t, url)
	_, err := c.Step(ctx, add(1))
	require.NoError(t, err)
	group, err := c.Fork(ctx, 3)
	require.NoError(t, err)
	_, err = c.Fork(ctx, 1)
	assert.Equal(t, envcore.CodeCapacity, serverError(t, err).Code)

	results, err := group.Step(ctx, []any{add(2), object{"tool": 1}, add(4)})
	var partly *client.BatchError
	require.ErrorAs(t, err, &partly)
	assert.Equal(t, envcore.CodeValidation, serverError(t, partly.Errors[1]).Code)
	assert.Equal(t, []*float64{new(2.0), nil, new(4.0)}, []*float64{results[0].Reward, results[1].Reward, results[2].Reward})

	_, err = group.Select(1).Step(ctx, []any{add(9)})
	require.NoError(t, err)
	_, err = group.Select(0).Reset(ctx, []any{object{"start": 7}})
	require.NoError(t, err)
	states, err := group.State(ctx)
	require.NoError(t, err)
	assert.Equal(t, []any{7.0, 10.0, 5.0}, []any{states[0]["total"], states[1]["total"], states[2]["total"]})
	_, err = group.Step(ctx, nil)
	require.ErrorContains(t, err, "3 sessions, and 0 inputs")

	taken := dial(t, url, client.WithSessionID(group.SessionIDs()[2]))
	res, err := taken.Call(ctx, "add", object{"n": 1})
	require.NoError(t, err)
	assert.Equal(t, "6", res.Observation.Result.Text())
	require.NoError(t, group.Select(0, 1).Close(ctx))
	_, err = c.ForkWithSeeds(ctx, 1, 2)
	require.NoError(t, err, "the slots are back")
}

func TestTruncateEndsOneSessionOrSeveral(t *testing.T) {
	_, url := serve(t, server.Config{})
	ctx, c := t.Context(), dial(t, url)
	_, err := c.Step(ctx, add(1))
	require.NoError(t, err)
	group, err := c.Fork(ctx, 2)
	require.NoError(t, err)
	res, err := c.Truncate(ctx, "")
	require.NoError(t, err)
	assert.Equal(t, []any{true, true, "stopped"}, []any{res.Done, res.Truncated, res.EndReason})

	_, err = group.Select(0).Truncate(ctx, "")
	require.NoError(t, err)
	results, err := group.Truncate(ctx, "max_tokens")
	var partly *client.BatchError
	require.ErrorAs(t, err, &partly)
	assert.Equal(t, envcore.ReasonEpisodeDone, serverError(t, partly.Errors[0]).Reason)
	assert.Equal(t, "max_tokens", results[1].EndReason)
}

func TestResumingNeverGivesANewSession(t *testing.T) {
	_, first := handler(t, server.Config{})
	_, second := handler(t, server.Config{})
	ts := httptest.NewServer(first)
	c := dial(t, ts.URL)
	ts.Close()
	require.NoError(t, first.Close())

	ts2 := httptest.NewUnstartedServer(second) // at the same address, with no memory of the session
	require.NoError(t, ts2.Listener.Close())
	var err error
	ts2.Listener, err = net.Listen("tcp", ts.Listener.Addr().String())
	require.NoError(t, err)
	ts2.Start()
	defer ts2.Close()
	_, err = c.Step(t.Context(), add(1))
	assert.Equal(t, envcore.CodeSession, serverError(t, err).Code)
}

func TestResumingGivesUp(t *testing.T) {
	_, s := handler(t, server.Config{})
	ts := httptest.NewServer(s)
	c := dial(t, ts.URL, client.WithResumeWindow(20*time.Millisecond))
	ts.Close()
	require.NoError(t, s.Close())
	for range 2 {
		_, err := c.Step(context.Background(), add(1))
		require.ErrorIs(t, err, client.ErrDisconnected)
	}
}

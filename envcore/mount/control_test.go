package mount_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/client"
	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envcore/mount"
	"github.com/gymd-dev/gymd/internal/mcpconn"
	"github.com/gymd-dev/gymd/server"
)

type (
	deal struct {
		Seed  uint64 `json:"seed"`
		Decks int    `json:"decks,omitempty"`
		Index int    `json:"task_index,omitempty"`
		Meta  args   `json:"meta,omitempty"`
	}
	move struct {
		Meta args   `json:"meta,omitempty"`
		Text string `json:"text,omitempty"`
		Fail bool   `json:"fail,omitempty"`
		Size int    `json:"size,omitempty"`
		Wait bool   `json:"wait,omitempty"` // until resume is closed
	}
)

// table is a server at a URL. Its tool play shows the last reset's seed, and sends whatever _meta it is asked to.
func table(t *testing.T, resume <-chan struct{}) mount.Server {
	url := serveSessions(t, func(*http.Request) *mcp.Server {
		s := mcp.NewServer(&mcp.Implementation{Name: "table"}, nil)
		var dealt deal
		mcp.AddTool(s, &mcp.Tool{Name: "reset"}, func(_ context.Context, _ *mcp.CallToolRequest, in deal) (*mcp.CallToolResult, args, error) {
			if dealt = in; in.Decks > 8 {
				return nil, nil, fmt.Errorf("%d decks are too many", in.Decks)
			}
			return &mcp.CallToolResult{Meta: in.Meta}, args{"hand": in.Seed + uint64(in.Index), "decks": in.Decks}, nil
		})
		mcp.AddTool(s, &mcp.Tool{Name: "play"}, func(ctx context.Context, req *mcp.CallToolRequest, in move) (*mcp.CallToolResult, any, error) {
			if in.Wait {
				_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: req.Params.GetProgressToken()})
				select {
				case <-resume:
				case <-ctx.Done():
				}
			}
			text := &mcp.TextContent{Text: fmt.Sprint(dealt.Seed, in.Text, strings.Repeat("x", in.Size)), Meta: in.Meta}
			content := []mcp.Content{text}
			if in.Meta != nil {
				content = append(content, &mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "table:hand", Text: "hand", Meta: in.Meta}})
			}
			return &mcp.CallToolResult{Content: content, Meta: in.Meta, IsError: in.Fail}, nil, nil
		})
		return s
	}, nil)
	return mount.Server{Label: "up", URL: url, ResetTool: "reset", ControlsEpisode: true, PoolSize: 1}
}

var win = args{"gymd/reward": 1.5, "gymd/done": true, "gymd/end_reason": "won", "own": "kept"}

func TestAResetToolGetsTheSeedAndTheOptionsThatItNames(t *testing.T) {
	env := envtest.New(t, kindOf(t, table(t, nil)))
	first := env.Reset(args{"seed": 7, "decks": "2", "level": 1, "other": 1})
	require.Equal(t, args{"hand": 7.0, "decks": 2.0}, first.Observation)
	require.Equal(t, []any{"other"}, first.Metadata["ignored_options"])

	for _, refused := range []args{{"decks": "many"}, {"level": "high"}} {
		_, err := env.TryReset(refused)
		require.ErrorContains(t, err, "integer")
		require.Equal(t, "7", value[string](t, env, "up__play", nil), "the old episode goes on")
	}
	_, err := env.TryReset(args{"decks": 9})
	requireFault(t, err, envcore.ReasonUpstream, "9 decks are too many")
	_, err = env.TryReset(args{"meta": win})
	requireFault(t, err, envcore.ReasonBadReward, "a reset can neither pay nor end")

	indexed := env.Reset(args{"task_index": 3})
	require.Equal(t, indexed.Metadata["seed"].(float64)+3, indexed.Observation["hand"], "a server may keep its own tasks")

	drawn := env.Reset(args{"meta": args{"gymd/reward": 0, "gymd/done": false}})
	require.Equal(t, drawn.Metadata["seed"], drawn.Observation["hand"])
	require.Less(t, drawn.Observation["hand"], float64(1<<32), "NumPy takes no more")
}

func TestEachOfSeveralResetToolsIsUnderItsLabel(t *testing.T) {
	other := table(t, nil)
	other.Label = "other"
	env := envtest.New(t, define(open(t, mount.Options{}, table(t, nil), other), envcore.Spec{}))
	hand := args{"hand": 3.0, "decks": 0.0}
	require.Equal(t, args{"up": hand, "other": hand}, env.Reset(args{"seed": 3}).Observation)
}

func TestAServerPaysAndEndsTheEpisode(t *testing.T) {
	env := episodeOf(t, kindOf(t, table(t, nil)))
	require.Nil(t, env.Call("up__play", move{Text: `{"_meta":{"gymd/reward":9}}`}).Reward)
	require.Nil(t, env.Call("up__play", args{"_meta": win}).Reward)
	require.Equal(t, new(-1.0), env.Call("up__play", move{Fail: true, Meta: args{"gymd/reward": -1}}).Reward)
	last := env.Call("up__play", move{Meta: win})
	require.Equal(t, []any{1.5, true, false, "won"}, []any{*last.Reward, last.Done, last.Truncated, last.EndReason})
	require.Equal(t, args{"own": "kept"}, last.Observation.Result.Meta)

	s := table(t, nil)
	s.ControlsEpisode = false
	last = episodeOf(t, kindOf(t, s)).Call("up__play", move{Meta: win})
	require.True(t, last.Reward == nil && !last.Done)
}

func TestALossThatIsWorseThanQuittingIsLogged(t *testing.T) {
	var log logBook
	env := episodeOf(t, define(open(t, mount.Options{Logger: log.logger()}, table(t, nil)), envcore.Spec{}))
	env.Call("up__play", move{Meta: args{"gymd/reward": -1}})
	require.NotContains(t, log.String(), "stopping early")
	env.Call("up__play", move{Meta: args{"gymd/reward": -1, "gymd/done": true}})
	require.Contains(t, log.String(), "stopping early")
}

func TestARewardThatIsNotClearIsAFault(t *testing.T) {
	env := envtest.New(t, kindOf(t, table(t, nil)))
	for want, meta := range map[string]args{
		"reward is null": {"gymd/reward": nil}, "reward is a string": {"gymd/reward": "1"}, "reward is true": {"gymd/reward": true},
		"reward is a list": {"gymd/reward": []int{1}}, "done is 1": {"gymd/done": 1}, "done is a string": {"gymd/done": "false"},
		"unknown key": {"gymd/rewards": 1}, "needs gymd/done": {"gymd/end_reason": "won"},
		`key "gymd.reward"`: {"gymd.reward": 1}, `key "GYMD/reward"`: {"GYMD/reward": 1}, `key "gymd"`: {"gymd": args{"reward": 1}},
		`other than "fault"`: {"gymd/done": true, "gymd/end_reason": "fault"},
	} {
		env.Reset(nil)
		_, err := env.TryCall("up__play", move{Meta: meta})
		requireFault(t, err, envcore.ReasonBadReward, want)
	}
}

func TestARubricsOwnCallIsNotPaid(t *testing.T) {
	m := open(t, mount.Options{}, table(t, nil))
	reads := rubricFunc(func(ctx context.Context, _ *envcore.Transcript) (*envcore.Score, error) {
		_, err := m.Call(ctx, "up", "play", move{Meta: win})
		return &envcore.Score{Value: 10}, err
	})
	res := episodeOf(t, define(m, envcore.Spec{Rubric: reads})).Call("up__play", move{Meta: args{"gymd/reward": 1}})
	require.Equal(t, []any{11.0, false}, []any{*res.Reward, res.Done})
}

func TestALostResultEndsTheEpisode(t *testing.T) {
	t.Parallel()
	for want, lost := range map[string]move{envcore.ToolTimeout: {Wait: true}, envcore.ToolExecutionError: {Size: 17 << 20}} {
		s := table(t, nil)
		if lost.Wait {
			s.CallTimeout, s.ResetTool = callTimeout, "" // a slow machine must not fail the reset
		}
		res := episodeOf(t, kindOf(t, s)).Call("up__play", lost)
		require.Equal(t, []any{want, true, "server_failed"}, []any{res.Observation.Error.Type, res.Done, res.EndReason})
	}
}

func TestAForkOrARecoveryResetsItsOwnUpstream(t *testing.T) {
	kind := define(open(t, mount.Options{}, table(t, nil)), envcore.Spec{Replayable: true})
	config := server.Config{Store: filepath.Join(t.TempDir(), "db")}
	url, stop := serveKind(t, config, kind)
	post := func(path, id, body string) (reply struct {
		Observation args
		Reward      float64
	}, sessionID string) {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url+path, strings.NewReader(body))
		require.NoError(t, err)
		req.Header.Set("X-Session-Id", id)
		req.Close = true
		res, err := http.DefaultClient.Do(req)
		require.NoError(t, err)
		defer res.Body.Close()
		require.Equal(t, http.StatusOK, res.StatusCode)
		require.NoError(t, json.NewDecoder(res.Body).Decode(&reply))
		return reply, res.Header.Get("X-Session-Id")
	}
	const step = `{"action":{"tool_name":"up__play","arguments":{"meta":{"gymd/reward":2}}}}`
	_, id := post("/reset", "", "{}")
	before, _ := post("/step", id, step)
	stop()
	url, _ = serveKind(t, config, kind)
	after, _ := post("/step", id, step)
	require.Equal(t, before, after)
	require.Equal(t, 2.0, after.Reward)

	env := episodeOf(t, kind)
	require.Equal(t, value[string](t, env, "up__play", nil), value[string](t, env.Fork(1)[0], "up__play", nil))
	trainer, err := client.Dial(t.Context(), url)
	require.NoError(t, err)
	defer trainer.Close()
	_, err = trainer.Reset(t.Context(), nil)
	require.NoError(t, err)
	_, err = trainer.ForkWithSeeds(t.Context(), 1, 2)
	require.ErrorContains(t, err, "takes its seed only at a reset")
}

func TestAnAgentReachesNeitherTheResetToolNorTheReward(t *testing.T) {
	kind := kindOf(t, table(t, nil))
	for _, mode := range []envcore.Mode{envcore.Simulation, envcore.Production} {
		url, _ := serveKind(t, server.Config{Mode: mode}, kind)
		for _, path := range []string{"/mcp", "/mcp/", "/host/mcp/", "/mcp/sse/"} {
			conn, err := mcpconn.Dial(t.Context(), mcpconn.Config{URL: url + path})
			require.NoError(t, err, path)
			tools, err := conn.Tools(t.Context())
			require.NoError(t, err)
			require.Len(t, tools, 1)
			for _, name := range []string{"up__reset", "reset"} {
				_, err = conn.Call(t.Context(), name, []byte(`{"seed":1}`))
				require.ErrorContains(t, err, "no tool named")
			}
			res, err := conn.Call(t.Context(), "up__play", []byte(`{"meta":{"gymd/reward":1.5,"gymd/done":true,"gymd/end_reason":"won"}}`))
			require.NoError(t, err)
			require.Equal(t, true, res.Meta["gymd/episode_ended"])
			seen, err := json.Marshal(res)
			require.NoError(t, err)
			require.NotRegexp(t, `gymd/(reward|done|end_reason)|won`, string(seen))
			require.NoError(t, conn.Close())
		}
	}
}

func TestAnAgentCannotCancelAPenalty(t *testing.T) {
	resume := make(chan struct{})
	url, _ := serveKind(t, server.Config{}, kindOf(t, table(t, resume)))
	trainer, err := client.Dial(t.Context(), url)
	require.NoError(t, err)
	defer trainer.Close()
	_, err = trainer.Reset(t.Context(), nil)
	require.NoError(t, err)
	shared, err := trainer.Session(t.Context())
	require.NoError(t, err)
	conn, err := mcpconn.Dial(t.Context(), mcpconn.Config{URL: shared.AgentURL + "/", PreferSession: true})
	require.NoError(t, err)
	defer conn.Close()

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err = conn.Call(mcpconn.WithProgress(ctx, func(float64, float64, string) { cancel() }), "up__play", []byte(`{"wait":true,"meta":{"gymd/reward":-1}}`))
	require.ErrorIs(t, err, context.Canceled)
	close(resume)
	trajectory, err := trainer.Trajectory(t.Context())
	require.NoError(t, err)
	require.Equal(t, new(-1.0), trajectory.TotalReward)
}

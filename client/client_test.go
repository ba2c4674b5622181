package client_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gymd-dev/gymd/client"
	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envs/connect4"
	"github.com/gymd-dev/gymd/envs/echo"
	"github.com/gymd-dev/gymd/internal/test/testenv"
	"github.com/gymd-dev/gymd/server"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	goleak.VerifyTestMain(m)
}

type object = map[string]any

func handler(t *testing.T, config server.Config) (*testenv.Lab, *server.Server) {
	lab := testenv.New(t)
	s, err := server.New(config, lab.Kind, echo.Kind, connect4.Kind)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return lab, s
}

func serve(t *testing.T, config server.Config) (*testenv.Lab, string) {
	lab, s := handler(t, config)
	ts := httptest.NewServer(s)
	t.Cleanup(ts.Close)
	return lab, ts.URL
}

func dial(t *testing.T, url string, opts ...client.Option) *client.Untyped {
	c, err := client.Dial(t.Context(), url, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return c
}

func serverError(t *testing.T, err error) *envcore.Error {
	var e *envcore.Error
	require.ErrorAs(t, err, &e)
	return e
}

func TestTyped(t *testing.T) {
	type state struct {
		StepCount int `json:"step_count"`
	}
	_, url := serve(t, server.Config{})
	c, err := client.DialTyped[connect4.Action, connect4.Observation, state](t.Context(), url+"/connect4/")
	require.NoError(t, err)
	defer c.Close()
	res, err := c.Reset(t.Context(), object{"seed": 3})
	require.NoError(t, err)
	assert.EqualValues(t, 3, res.Metadata["seed"])
	assert.Len(t, res.Observation.LegalActions, 7)

	res, err = c.Step(t.Context(), connect4.Action{Column: 9})
	require.NoError(t, err)
	assert.Equal(t, new(-1.0), res.Reward)
	assert.Equal(t, "illegal_move", res.EndReason)
	_, err = c.Step(t.Context(), connect4.Action{})
	assert.Equal(t, envcore.ReasonEpisodeDone, serverError(t, err).Reason)

	s, err := c.State(t.Context())
	require.NoError(t, err)
	assert.Equal(t, state{1}, s)
}

func TestErrorsAreTyped(t *testing.T) {
	_, url := serve(t, server.Config{MaxSessions: 1})
	c := dial(t, url)
	_, err := c.Reset(t.Context(), object{"start": -1})
	assert.Equal(t, []any{"start"}, serverError(t, err).Fields[0].Loc)
	_, err = c.Call(t.Context(), "fail", object{"how": "panic"})
	assert.True(t, serverError(t, err).Fault)

	_, err = client.Dial(t.Context(), url)
	assert.Equal(t, 1, serverError(t, err).MaxSessions)
	_, err = client.DialTools(t.Context(), url)
	assert.Equal(t, envcore.CodeCapacity, serverError(t, err).Code)

	_, err = client.DialMCP(t.Context(), url+"/mcp")
	assert.Equal(t, envcore.CodeCapacity, serverError(t, err).Code)

	session, err := c.Session(t.Context())
	require.NoError(t, err)
	agent, err := client.DialMCP(t.Context(), session.AgentURL)
	require.NoError(t, err)
	_, err = c.Reset(t.Context(), nil)
	require.NoError(t, err)
	_, err = agent.Call(t.Context(), "peek", nil)
	assert.Equal(t, envcore.CodeSession, serverError(t, err).Code)
	require.NoError(t, agent.Close())

	require.NoError(t, c.Close())
	_, err = c.State(t.Context())
	require.ErrorIs(t, err, client.ErrDisconnected)
	_, err = dial(t, url).Reset(t.Context(), nil)
	require.NoError(t, err, "the slot is free once Close returns")

	_, url = serve(t, server.Config{Mode: envcore.Production})
	_, err = client.Dial(t.Context(), url)
	var refused *client.StatusError
	require.ErrorAs(t, err, &refused)
	assert.Contains(t, refused.Detail, "production mode")
}

func TestALateReplyNeverReachesTheNextRequest(t *testing.T) {
	lab, url := serve(t, server.Config{})
	c := dial(t, url)
	impatient, giveUp := context.WithCancel(t.Context())
	go func() {
		<-lab.Blocked
		giveUp()
	}()
	_, err := c.Call(impatient, "hang", nil)
	require.ErrorIs(t, err, context.Canceled)
	go func() { lab.Unblock <- struct{}{} }()
	res, err := c.Call(t.Context(), "add", object{"n": 2})
	require.NoError(t, err)
	assert.Equal(t, new(2.0), res.Reward)
}

func TestConcurrentCallersGetTheirOwnReplies(t *testing.T) {
	_, url := serve(t, server.Config{})
	c := dial(t, url)
	var wg sync.WaitGroup
	for i := range 200 {
		wg.Go(func() {
			res, err := c.Call(t.Context(), "add", object{"n": i%9 + 1})
			assert.NoError(t, err)
			assert.Equal(t, new(float64(i%9+1)), res.Reward)
		})
	}
	wg.Wait()
}

var toolDialers = map[string]func(*testing.T, string, ...client.Option) (*client.Tools, error){
	"ws": func(t *testing.T, url string, opts ...client.Option) (*client.Tools, error) { //nolint:unparam // the map fixes the signature
		return dial(t, url, opts...).Tools(), nil
	},
	"standard": func(t *testing.T, url string, opts ...client.Option) (*client.Tools, error) {
		return client.DialMCP(t.Context(), url+"/mcp", opts...)
	},
	"sse": func(t *testing.T, url string, opts ...client.Option) (*client.Tools, error) {
		return client.DialMCP(t.Context(), url+"/mcp/sse", opts...)
	},
	"dialect": func(t *testing.T, url string, opts ...client.Option) (*client.Tools, error) {
		return client.DialTools(t.Context(), url, opts...)
	},
}

func TestToolsBehaveAlikeOnEveryTransport(t *testing.T) {
	for name, dialTools := range toolDialers {
		t.Run(name, func(t *testing.T) {
			lab, s := handler(t, server.Config{})
			ts := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				assert.Equal(t, "blue", r.Header.Get("X-Team"))
				s.ServeHTTP(w, r)
			}))
			defer ts.Close()
			tools, err := dialTools(t, ts.URL, client.WithHeader("X-Team", "blue"), client.WithTLS(ts.Client().Transport.(*http.Transport).TLSClientConfig))
			require.NoError(t, err)

			list, err := tools.List(t.Context())
			require.NoError(t, err)
			assert.Equal(t, "add", list[0].Name)
			assert.Contains(t, string(list[0].InputSchema), `"maximum":9`)

			for _, want := range []int{4, 8} {
				res, err := tools.Call(t.Context(), "add", object{"n": 4})
				require.NoError(t, err)
				var total int
				require.NoError(t, res.Decode(&total))
				assert.Equal(t, want, total)
			}
			for tool, want := range map[string]string{"add": envcore.ToolInvalidArgs, "nope": envcore.ToolNotFound} {
				_, err = tools.Call(t.Context(), tool, nil)
				var failure *envcore.ToolError
				require.ErrorAs(t, err, &failure)
				assert.Equal(t, want, failure.Type)
			}
			_, err = tools.Call(t.Context(), "fail", object{"how": "fault"})
			assert.True(t, serverError(t, err).Fault)
			require.NoError(t, tools.Close())
			<-lab.Closed
		})
	}
}

package bench

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envs/catch"
	"github.com/gymd-dev/gymd/envs/echo"
	"github.com/gymd-dev/gymd/server"
)

func serve(t *testing.T, handler http.Handler) Options {
	t.Helper()
	listening := httptest.NewServer(handler)
	t.Cleanup(listening.Close)
	opts := Defaults()
	opts.URL, opts.Connections, opts.Duration = listening.URL, 1, time.Minute
	return opts
}

func serveGymd(t *testing.T, config server.Config) Options {
	t.Helper()
	gymd, err := server.New(config, echo.Kind, catch.Kind)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, gymd.Close()) })
	return serve(t, gymd)
}

const (
	goodResult = `{"type":"observation","data":{"observation":{"tool_name":"echo_message","error":null,` +
		`"result":{"data":"MESSAGE","is_error":false}},"reward":null,"done":false}}`
	goodResponse = `{"jsonrpc":"2.0","id":"MESSAGE","result":{"data":"MESSAGE","is_error":false}}`
	firstMessage = "bench-0000000000000001"
)

// serveMock answers requests as answer says, with MESSAGE replaced by the request's message.
// On a socket an empty answer hangs up.
func serveMock(t *testing.T, answer func(request string) string) Options {
	t.Helper()
	reply := func(request []byte) []byte {
		return []byte(strings.ReplaceAll(answer(string(request)), "MESSAGE", string(anyMessage.Find(request))))
	}
	return serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			request, _ := io.ReadAll(r.Body)
			_, _ = w.Write(reply(request))
			return
		}
		conn, err := new(websocket.Upgrader).Upgrade(w, r, nil)
		if err != nil {
			return
		}
		defer conn.Close()
		for {
			_, request, err := conn.ReadMessage()
			if err != nil {
				return
			}
			if text := reply(request); len(text) == 0 || conn.WriteMessage(websocket.TextMessage, text) != nil {
				return
			}
		}
	}))
}

// runBriefly ends a run as soon as it has been measured.
func runBriefly(t *testing.T, opts Options) (Report, error) {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	if opts.OnFinish = stop; opts.Scenario != Hold {
		opts.OnStart = stop
	}
	return Run(ctx, opts)
}

func TestEveryScenarioPassesOnGymd(t *testing.T) {
	for _, scenario := range Scenarios() {
		t.Run(scenario.Name, func(t *testing.T) {
			opts := serveGymd(t, server.Config{})
			opts.Scenario, opts.Connections, opts.BatchSize = scenario.Name, dialers+1, 1
			report, err := runBriefly(t, opts)
			require.NoError(t, err)
			assert.EqualValues(t, opts.Connections, report.Operations)
			assert.Contains(t, report.String(), "65 "+scenario.unit+" in ")
			assert.NotContains(t, report.String(), "%!")
		})
	}
}

func TestTheDurationEndsARun(t *testing.T) {
	opts := serveGymd(t, server.Config{})
	opts.Scenario, opts.Duration = Calls, time.Millisecond
	_, err := Run(t.Context(), opts)
	require.NoError(t, err)
}

func TestAnEpisodeThatEndsIsReset(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var resets, steps atomic.Int64
	opts := serveMock(t, func(request string) string {
		switch request {
		case string(closeMessage):
			return ""
		case string(resetMessage):
			resets.Add(1)
			return goodResult
		}
		n := steps.Add(1)
		if n == 7 {
			stop()
		}
		if n == 3 || n == 4 { // the second passes by comparison with the first
			return strings.Replace(goodResult, `"done":false`, `"done":true`, 1)
		}
		return goodResult
	})
	report, err := Run(ctx, opts)
	require.NoError(t, err)
	assert.EqualValues(t, 7, report.Operations, "resets are not steps")
	assert.EqualValues(t, 3, resets.Load())
}

func TestAnyActionAtAnyBaseURL(t *testing.T) {
	opts := serveGymd(t, server.Config{})
	opts.Action = `{"action_id":1}`
	host := strings.TrimPrefix(opts.URL, "http://")
	for _, opts.URL = range []string{host + "/catch", "http://" + host + "/catch/", "ws://" + host + "/catch/ws"} {
		_, err := runBriefly(t, opts)
		require.NoError(t, err, opts.URL)
	}
}

func TestALyingServerIsCaught(t *testing.T) {
	result := func(from, to string) string { return strings.Replace(goodResult, from, to, 1) }
	response := func(from, to string) string { return strings.Replace(goodResponse, from, to, 1) }
	for _, tt := range []struct{ name, scenario, lie, want string }{
		{"an earlier reply", Steps, result("MESSAGE", firstMessage), "another request's message"},
		{"two replies mixed", Steps, result("MESSAGE", "MESSAGE "+firstMessage), "another request's message"},
		{"no echo", Steps, result("MESSAGE", "hi"), "does not carry"},
		{"an error", Steps, `{"type":"error","data":{"message":"out of luck"}}`, "out of luck"},
		{"a tool error", Steps, result(`"error":null`, `"error":{}`), "the tool failed"},
		{"is_error", Steps, result(`"is_error":false`, `"is_error":true`), "the tool failed"},
		{"another type", Steps, result("observation", "state"), "the type is not"},
		{"a reward in a string", Steps, result(`"reward":null`, `"reward":"1"`), "reward is neither"},
		{"no done", Steps, result(`,"done":false`, ""), "done is not"},
		{"cut short", Steps, goodResult[:len(goodResult)-1], "malformed"},
		{"a hang-up", Steps, "", "no reply"},
		{"another id", Calls, response("MESSAGE", firstMessage), "the id is not"},
		{"an echo only in the id", Calls, response(`"data":"MESSAGE"`, `"data":"hi"`), "does not carry"},
		{"a JSON-RPC error", Calls, `{"jsonrpc":"2.0","id":"MESSAGE","error":{"message":"out of luck"}}`, "out of luck"},
		{"no result", Calls, `{"jsonrpc":"2.0","id":"MESSAGE"}`, "result is missing"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			var replies atomic.Int64
			opts := serveMock(t, func(string) string {
				if replies.Add(1) == 10 { // only once, and after trust has been earned
					return tt.lie
				}
				return map[string]string{Steps: goodResult, Calls: goodResponse}[tt.scenario]
			})
			opts.Scenario = tt.scenario
			_, err := Run(t.Context(), opts)
			require.ErrorContains(t, err, tt.want)
		})
	}
}

func TestAReplyTooManyIsCaught(t *testing.T) {
	_, err := runBriefly(t, serveMock(t, func(string) string { return goodResult }))
	require.ErrorContains(t, err, "no request was waiting")
}

func TestASilentServerTimesOut(t *testing.T) {
	opts := serveMock(t, func(string) string {
		<-t.Context().Done()
		return ""
	})
	opts.Scenario, opts.Timeout = Calls, time.Millisecond
	_, err := Run(t.Context(), opts)
	require.ErrorContains(t, err, "timeout")
}

func TestARefusalShowsItsCause(t *testing.T) {
	opts := serveGymd(t, server.Config{MaxSessions: 1})
	opts.Scenario, opts.Connections = Hold, 2
	_, err := runBriefly(t, opts)
	require.ErrorContains(t, err, "CAPACITY_REACHED")

	_, err = runBriefly(t, serveGymd(t, server.Config{Mode: envcore.Production}))
	require.ErrorContains(t, err, "production mode")
}

func TestBadOptionsAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*Options){
		"must be a URL":         func(o *Options) { o.URL = strings.Replace(o.URL, "http", "ftp", 1) },
		"use steps, sessions":   func(o *Options) { o.Scenario = "walk" },
		"must be a JSON object": func(o *Options) { o.Action = "[]" },
		"at least 1 connection": func(o *Options) { o.Connections = 0 },
		"must be 1 to 4096":     func(o *Options) { o.BatchSize = 0 },
		"must be above 0":       func(o *Options) { o.Duration = 0 },
		"with a tool_name":      func(o *Options) { o.Scenario, o.Action = Calls, "{}" },
	} {
		opts := serve(t, http.NotFoundHandler())
		spoil(&opts)
		_, err := Run(t.Context(), opts)
		require.ErrorContains(t, err, want)
	}
}

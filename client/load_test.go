package client_test

import (
	"context"
	"encoding/json"
	"fmt"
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

	"github.com/gymd-dev/gymd/client"
	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/server"
)

const (
	busyData = `{"code":"CAPACITY_REACHED","reason":"busy","retry_after_s":0.001}`
	busy     = `{"type":"error","data":` + busyData + `}`
)

func observed(seq int, value string) string {
	return fmt.Sprintf(`{"type":"observation","seq":%d,"data":{"observation":{"v":%s},"reward":%[1]d,"done":false}}`, seq, value)
}

func batchOf(items ...string) string {
	return `{"type":"batch","data":[` + strings.Join(items, ",") + `]}`
}

// mock opens sessions and forks like gymd, and leaves other requests to answer, which counts them from 0.
func mock(t *testing.T, answer func(ws *websocket.Conn, n int, request string) string) string {
	var count atomic.Int64
	ts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ws, err := new(websocket.Upgrader).Upgrade(w, r, nil)
		if !assert.NoError(t, err) {
			return
		}
		defer ws.Close()
		for {
			_, message, err := ws.ReadMessage()
			var reply string
			switch request := string(message); {
			case err != nil || request == `{"type":"close"}`:
				return
			case request == `{"type":"session"}`:
				reply = `{"type":"session","data":{"session_id":"s","step_timeout_s":0.001,"last_seq":0}}`
			case strings.HasPrefix(request, `{"type":"fork"`):
				reply = `{"type":"fork","seq":1,"data":{"session_ids":["a","b"]}}`
			default:
				reply = answer(ws, int(count.Add(1)-1), request)
			}
			_ = ws.WriteMessage(websocket.TextMessage, []byte(reply))
		}
	}))
	t.Cleanup(ts.Close)
	return ts.URL
}

func scripted(t *testing.T, replies ...string) (url string, requests <-chan string) {
	seen := make(chan string, len(replies))
	return mock(t, func(_ *websocket.Conn, n int, request string) string {
		seen <- request
		return replies[n]
	}), seen
}

func TestABusyStepIsSentAgain(t *testing.T) {
	url, requests := scripted(t, busy, busy, observed(1, "0"))
	res, err := dial(t, url, client.WithStepTimeout(1500*time.Millisecond)).Step(t.Context(), object{})
	require.NoError(t, err)
	assert.Equal(t, new(1.0), res.Reward)
	for range 3 {
		assert.JSONEq(t, `{"type":"step","seq":1,"timeout_s":1.5,"data":{}}`, <-requests)
	}
}

func TestOnlyTheBusyItemsOfABatchAreSentAgain(t *testing.T) {
	url, requests := scripted(t, batchOf(observed(1, `"a"`), busy), batchOf(observed(1, `"b"`)))
	group, err := dial(t, url).Fork(t.Context(), 2)
	require.NoError(t, err)
	results, err := group.Step(t.Context(), []any{1, 2})
	require.NoError(t, err)
	assert.Equal(t, []any{"a", "b"}, []any{results[0].Observation["v"], results[1].Observation["v"]})
	<-requests
	assert.JSONEq(t, batchOf(`{"session_id":"b","type":"step","seq":1,"data":2}`), <-requests)
}

func TestABusyToolCallOverHTTPIsSentAgain(t *testing.T) {
	_, s := handler(t, server.Config{})
	var posts atomic.Int64
	ts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if posts.Add(1) != 2 {
			s.ServeHTTP(w, r)
			return
		}
		w.WriteHeader(http.StatusServiceUnavailable)
		_, _ = io.WriteString(w, `{"jsonrpc":"2.0","id":2,"error":{"code":-32000,"message":"","data":`+busyData+`}}`)
	}))
	defer ts.Close()
	tools, err := client.DialTools(t.Context(), ts.URL)
	require.NoError(t, err)
	defer tools.Close()
	res, err := tools.Call(t.Context(), "add", object{"n": 2})
	require.NoError(t, err)
	assert.Equal(t, "2", res.Text())
}

func TestTheWindowAndTheContextBoundRetries(t *testing.T) {
	url := mock(t, func(*websocket.Conn, int, string) string { return busy })
	_, err := dial(t, url, client.WithBusyWindow(10*time.Millisecond)).Step(t.Context(), nil)
	assert.Equal(t, envcore.ReasonBusy, serverError(t, err).Reason)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, err = dial(t, url).Step(ctx, nil)
	require.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestARealRefusalCostsNothing(t *testing.T) {
	lab, url := serve(t, server.Config{})
	ctx, c := t.Context(), dial(t, url, client.WithStepTimeout(500*time.Millisecond), client.WithBusyWindow(0))
	session, err := c.Session(ctx)
	require.NoError(t, err)
	agent, err := client.DialMCP(ctx, session.AgentURL)
	require.NoError(t, err)
	defer agent.Close()
	held := make(chan error)
	go func() {
		_, err := agent.Call(ctx, "wait", nil)
		held <- err
	}()
	<-lab.Blocked
	_, err = c.Step(ctx, add(1))
	assert.Equal(t, envcore.ReasonBusy, serverError(t, err).Reason)
	lab.Unblock <- struct{}{}
	require.NoError(t, <-held)
	res, err := c.Call(ctx, "add", object{"n": 2})
	require.NoError(t, err)
	assert.Equal(t, "2", res.Observation.Result.Text())
}

func TestTheStepTimeoutReachesAVector(t *testing.T) {
	_, url := serve(t, server.Config{StepTimeout: time.Hour})
	group, err := dial(t, url, client.WithStepTimeout(50*time.Millisecond)).Fork(t.Context(), 1)
	require.NoError(t, err)
	_, err = group.Step(t.Context(), []any{envcore.CallToolAction{ToolName: "wait"}})
	assert.Equal(t, envcore.ReasonTimeout, serverError(t, err).Reason)
}

func TestPingsTellASlowServerFromADeadOne(t *testing.T) {
	url := mock(t, func(ws *websocket.Conn, n int, _ string) string {
		switch n {
		case 0: // answer no ping
			_, _ = io.Copy(io.Discard, ws.NetConn())
		case 1: // answer pings for longer than the resume window, and then break
			pings := 0
			ws.SetPingHandler(func(string) error {
				if pings++; pings == 6 {
					return io.EOF
				}
				return ws.WriteMessage(websocket.PongMessage, nil)
			})
			_, _, _ = ws.ReadMessage()
			_ = ws.Close()
		}
		return observed(1, fmt.Sprint(n))
	})
	c := dial(t, url, client.WithSilenceTimeout(200*time.Millisecond), client.WithResumeWindow(400*time.Millisecond))
	res, err := c.Step(t.Context(), nil)
	require.NoError(t, err)
	assert.EqualValues(t, 2, res.Observation["v"])
}

func TestAnUnreadableValueCostsOnlyItsStep(t *testing.T) {
	long := strings.Repeat("7", 6000)
	for _, value := range []string{strings.Repeat("[", 20000) + strings.Repeat("]", 20000), `{"\ud800":1,"\ud801":"\"}"}`} {
		url, _ := scripted(t, observed(2, value), observed(3, long), batchOf(observed(1, value), observed(1, "1")), batchOf(observed(2, "1"), observed(2, "1")))
		ctx, c := t.Context(), dial(t, url)
		group, err := c.Fork(ctx, 2)
		require.NoError(t, err)
		_, err = c.Step(ctx, nil)
		require.ErrorContains(t, err, "invalid JSON")
		res, err := c.Step(ctx, nil)
		require.NoError(t, err)
		assert.Equal(t, json.Number(long), res.Observation["v"])

		_, err = group.Step(ctx, []any{1, 2})
		var partly *client.BatchError
		require.ErrorAs(t, err, &partly)
		require.NoError(t, partly.Errors[1])
		_, err = group.Step(ctx, []any{1, 2})
		require.NoError(t, err)
	}
}

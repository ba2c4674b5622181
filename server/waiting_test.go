package server_test

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/server"
)

// A testQueue is full when the test says so. Its tool, queue, waits in it for some seconds.
type testQueue struct{ full atomic.Bool }

func (*testQueue) Name() string                               { return "tests" }
func (q *testQueue) Full() bool                               { return q.full.Load() }
func (*testQueue) AwaitTurn(context.Context, time.Time) error { return nil }

func (q *testQueue) addTool(s *envcore.Spec) {
	type args struct {
		Seconds int `json:"seconds,omitempty"`
	}
	s.Tools = append(s.Tools, envcore.Tool("queue", "", func(_ any, ctx context.Context, in args) (string, error) {
		defer ctx.Value(driver.StepKey{}).(driver.Step).Wait(q)()
		time.Sleep(time.Duration(in.Seconds) * time.Second)
		return "served", nil
	}))
}

func mcpMessage(params string) string {
	return `{"type":"mcp","data":` + rpc("tools/call", params) + `}`
}

func addIn(id string) string { return `{"name":"add","arguments":{"n":1},"session_id":"` + id + `"}` }

func TestABusyRefusalChangesNothingOnAnyTransport(t *testing.T) {
	var queue testQueue
	r := start(t, stored(t), queue.addTool)
	ws, agent := r.dial("/ws"), r.dial("/mcp")
	ws.ask(step("queue", "{}"))
	fork, elsewhere := ws.fork(`{}`)[0], r.request("POST /echo/reset", "").text("session_id")
	overHTTP := r.request("POST /reset", "").text("session_id")
	add := with(step("add", `{"n":1}`), "seq", 1)
	batch := batchOf(with(add, "session_id", fork), with(stateMessage, "session_id", elsewhere))

	queue.full.Store(true)
	busy := object{"code": "CAPACITY_REACHED", "reason": "busy", "retry_after_s": 1.0}
	for _, message := range []string{add, with(resetMessage, "seq", 1), `{"type":"truncate","seq":1}`} {
		refused := ws.ask(message)
		assert.Subset(t, refused.at("data"), busy)
		assert.Nil(t, refused.at("seq"))
	}
	replies := ws.ask(batch)
	assert.Subset(t, replies.at("data.0.data"), busy)
	assert.Equal(t, []any{nil, "state"}, []any{replies.at("data.0.seq"), replies.at("data.1.type")})
	assert.Subset(t, ws.ask(mcpMessage(addIn(overHTTP))).at("data.error.data"), busy)
	assert.Subset(t, agent.ask(rpc("tools/call", `{"name":"add","arguments":{"n":1}}`)).at("error.data"), busy)
	for line, body := range map[string]string{
		"POST /step?session_id=" + overHTTP: with(addOne, "seq", 1), "POST /reset?session_id=" + overHTTP: "", "POST /reset": "", "POST /mcp": rpc("tools/call", addIn(overHTTP)),
	} {
		res := r.request(line, body)
		assert.Equal(t, []any{http.StatusServiceUnavailable, "1", nil}, []any{res.status, res.header.Get("Retry-After"), res.at("seq")}, line)
		assert.Contains(t, res.doc, `"reason":"busy"`)
	}
	assert.Equal(t, 4.0, r.metric(`gymd_sessions{env="lab"}`))

	queue.full.Store(false)
	assert.Equal(t, 1.0, ws.ask(add).at("data.observation.result.data"))
	assert.Equal(t, 1.0, ws.ask(batch).at("data.0.data.observation.result.data"))
	assert.Equal(t, 1.0, agent.ask(rpc("tools/call", `{"name":"add","arguments":{"n":1}}`)).at("result.data"))
	assert.Equal(t, 1.0, r.request("POST /step?session_id="+overHTTP, with(addOne, "seq", 1)).at("observation.result.data"))
}

func TestAnMCPMessageKeepsItsTimeoutAndItsRefusalAcrossReplicas(t *testing.T) {
	owner, other := startPair(t, server.Config{})
	holder, ws := owner.dial("/ws"), other.dial("/ws")
	id := holder.ask(sessionMessage).text("data.session_id")
	holder.send(step("wait", "{}"))
	<-owner.Blocked
	assert.Equal(t, "busy", ws.ask(with(mcpMessage(addIn(id)), "timeout_s", 0.01)).at("data.error.data.reason"))
	owner.Unblock <- struct{}{}
	assert.Equal(t, 1.0, ws.ask(mcpMessage(addIn(id))).at("data.result.data"))
}

func TestARequestMayWaitForLongerThanEveryTimeout(t *testing.T) {
	const hour = `{"seconds":3600}`
	synctest.Test(t, func(t *testing.T) {
		r := startOnPipes(t, server.Config{}, new(testQueue).addTool)
		ws, pings := r.dial("/ws"), 0
		ws.SetPingHandler(func(string) error { pings++; return nil })
		assert.Equal(t, "served", ws.ask(step("queue", hour)).at("data.observation.result.data"))
		assert.GreaterOrEqual(t, pings, 11, "a proxy must see traffic")

		id := r.request("POST /reset", "").text("session_id")
		assert.Equal(t, "served", r.request("POST /step?session_id="+id, `{"action":{"tool_name":"queue","arguments":`+hour+`}}`).at("observation.result.data"))

		for _, transport := range []mcp.Transport{
			&mcp.SSEClientTransport{Endpoint: r.url + "/mcp/sse", HTTPClient: r.http},
			&mcp.StreamableClientTransport{Endpoint: r.url + "/mcp", HTTPClient: r.http},
		} {
			agent, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
			require.NoError(t, err)
			assert.Equal(t, "served", text(callTool(t, agent, "queue", object{"seconds": 3600})))
			require.NoError(t, agent.Close())
		}

		var out strings.Builder
		call := strings.Replace(rpc("tools/call", `{"name":"queue","arguments":`+hour+`}`), `"id":7`, `"id":8`, 1)
		require.NoError(t, r.server.ServeStdio(t.Context(), strings.NewReader(initialize+"\n"+call+"\n"), &out))
		assert.Contains(t, out.String(), "served")
	})
}

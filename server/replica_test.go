package server_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envs/echo"
	"github.com/gymd-dev/gymd/server"
)

// startPair returns an owner, and a replica that has it as its peer "a".
func startPair(t *testing.T, config server.Config) (owner, other *rig) {
	config.Replica = "a"
	owner = start(t, config)
	config.Replica, config.Peers = "b", map[string]string{"a": owner.url}
	return owner, start(t, config)
}

func TestRequestsFindTheirReplica(t *testing.T) {
	owner, other := startPair(t, server.Config{})
	created := owner.rpc("openenv/session/create", "{}")
	id, handleURL := created.text("result.session_id"), created.text("result.agent_url")
	require.True(t, strings.HasPrefix(id, "a."), id)
	call := `{"name":"add","arguments":{"n":1},"session_id":"` + id + `"}`

	other.request("POST /step?session_id="+id, addOne)
	other.request("POST /step", addOne, "X-Session-Id", id)
	other.request("POST /lab/step", `{"session_id":"`+id+`",`+addOne[1:])
	other.rpc("tools/call", "%s", call)
	other.dial("/mcp").ask(rpc("tools/call", call))
	other.dial("/ws").ask(`{"type":"mcp","data":` + rpc("tools/call", call) + `}`)
	for _, version := range []string{"2025-11-25", "2026-07-28"} {
		callTool(t, other.connect(strings.Replace(handleURL, owner.url, other.url, 1), version, nil), "add", object{"n": 1})
	}
	attached := other.dial("/ws?session_id=" + id)
	assert.Equal(t, 8.0, attached.ask(stateMessage).at("data.total"))
	assert.Contains(t, attached.ask(sessionMessage).text("data.agent_url"), other.url+"/mcp/a.", "the URL is the one that the client knows")
	assert.Contains(t, other.dial("/ws").ask(toEach([]string{id}, stateMessage)).text("data.0.data.message"), "lives on replica a")

	assert.Equal(t, 204, other.request("DELETE /sessions/"+id, "").status)
	require.Equal(t, "SESSION_ERROR", attached.ask(stateMessage).at("data.code"))
	assert.Equal(t, websocket.ClosePolicyViolation, attached.closeCode(), "the owner's close code comes through")
}

func TestARequestIsForwardedOnceAndOnlyToAPeer(t *testing.T) {
	bystander := start(t, server.Config{})
	misnamed := start(t, server.Config{Replica: "c", Peers: map[string]string{"a": bystander.url}})
	r := start(t, server.Config{Replica: "b", Peers: map[string]string{"a": misnamed.url}})

	assert.Contains(t, r.request("GET /state?session_id=a.X", "").text("detail"), "correct --peer")
	for _, id := range []string{"z.X", "b.X", strings.TrimPrefix(bystander.url, "http://") + ".X"} {
		assert.Equal(t, "SESSION_ERROR", r.request("GET /state?session_id="+id, "").at("code"), id)
	}
	assert.Equal(t, 1.0, r.metric(`gymd_forwarded_total{peer="a"}`))
	assert.NotContains(t, misnamed.metrics(), "gymd_forwarded_total")
}

func TestForwardingKeepsAgentsFromTrainersSessions(t *testing.T) {
	owner, other := startPair(t, server.Config{Token: "for-trainers", AgentToken: "for-agents"})
	id := owner.request("POST /reset", "", "Authorization", "Bearer for-trainers").text("session_id")
	call := rpc("tools/call", `{"name":"peek","session_id":"`+id+`"}`)
	for token, code := range map[string]any{"for-trainers": nil, "for-agents": "SESSION_ERROR"} {
		assert.Equal(t, code, other.request("POST /mcp", call, "Authorization", "Bearer "+token).at("error.data.code"))
		assert.Equal(t, code, other.dial("/mcp", "Authorization", "Bearer "+token).ask(call).at("error.data.code"))
	}
	assert.Equal(t, 401, other.request("GET /state?session_id="+id, "").status)
}

func TestALostReplicaIsNamed(t *testing.T) {
	lost := httptest.NewServer(nil)
	lost.Close()
	r := start(t, server.Config{Replica: "b", Peers: map[string]string{"a": lost.URL}})
	for _, res := range []response{r.request("GET /state?session_id=a.X", ""), r.post("/mcp/a.X", initialize)} {
		assert.Equal(t, []any{503, "1"}, []any{res.status, res.header.Get("Retry-After")})
		assert.Contains(t, res.doc, "replica a, which has this session, did not answer the request, and it did not run")
		assert.NotContains(t, res.doc, "127.0.0.1")
	}
	assert.Equal(t, "unreachable", r.rpc("tools/list", `{"session_id":"a.X"}`).at("error.data.reason"))
	assert.Equal(t, 200, r.request("POST /reset", "").status)
}

func TestAForwardedSocketClosesWith1001(t *testing.T) {
	owner, other := startPair(t, server.Config{})
	ws := other.dial("/ws?session_id=" + owner.createSession())
	ws.ask(stateMessage)
	closed := make(chan error)
	go func() { closed <- other.server.Close() }()
	assert.Equal(t, websocket.CloseGoingAway, ws.closeCode())
	assert.NoError(t, <-closed)
}

func TestAHandleOutlivesARestartButNotAReset(t *testing.T) {
	config := stored(t)
	r := start(t, config)
	kept, revoked := r.rpc("openenv/session/create", "{}"), r.rpc("openenv/session/create", "{}")
	path := func(created doc) string {
		return created.text("result.agent_url")[strings.Index(created.text("result.agent_url"), "/mcp/"):]
	}
	callTool(t, r.connect(r.url+path(kept), "", nil), "add", object{"n": 2})
	r.request("POST /reset?session_id="+revoked.text("result.session_id"), "")
	r.stop()

	r = start(t, config)
	assert.Equal(t, "5", text(callTool(t, r.connect(r.url+path(kept), "", nil), "add", object{"n": 3})))
	ws := r.dial("/ws?session_id=" + kept.text("result.session_id"))
	assert.Equal(t, r.url+path(kept), ws.ask(sessionMessage).at("data.agent_url"))
	assert.Equal(t, 404, r.post(path(revoked), initialize).status)
}

func TestBadReplicaSettings(t *testing.T) {
	for want, config := range map[string]server.Config{
		"set --replica": {Peers: map[string]string{"a": "http://a:8000"}},
		`replica "a.b"`: {Replica: "a.b"},
		"with no path":  {Replica: "a", Peers: map[string]string{"b": "http://b:8000/mcp"}},
	} {
		_, err := server.New(config, echo.Kind)
		assert.ErrorContains(t, err, want)
	}
}

func TestAHandleThatIsSharedDuringAResetStaysRevoked(t *testing.T) {
	config := stored(t)
	r := start(t, config)
	var revoked []string
	for i := range 100 {
		id := r.request("POST /reset", "").text("session_id")
		sharer, idle := r.dial("/ws?session_id="+id), r.dial("/ws")
		if i%2 == 0 {
			sharer.ask(sessionMessage)
		}
		reset := make(chan struct{})
		go func() {
			defer close(reset)
			r.request("POST /reset?session_id="+id, "")
		}()
		for range i % 5 { // each delays the sharing a little
			idle.ask(stateMessage)
		}
		path := strings.TrimPrefix(sharer.ask(sessionMessage).text("data.agent_url"), r.url)
		if <-reset; r.post(path, initialize).status == 404 {
			revoked = append(revoked, path)
		}
		require.NoError(t, errors.Join(sharer.Close(), idle.Close()))
	}
	r.stop()

	r = start(t, config)
	for _, path := range revoked {
		require.Equal(t, 404, r.post(path, initialize).status)
	}
}

func TestAForwardingErrorHasTheFormOfItsRoute(t *testing.T) {
	lost := httptest.NewServer(nil)
	lost.Close()
	r := start(t, server.Config{Replica: "b", Peers: map[string]string{"a": lost.URL}}, func(s *envcore.Spec) { s.Name = "mcp_lab" })
	assert.Equal(t, "unreachable", r.request("GET /mcp_lab/state?session_id=a.X", "").at("reason"))
	assert.Equal(t, "unreachable", r.post("/mcp_lab/mcp/a.X", initialize).at("error.data.reason"))
	assert.Equal(t, "unreachable", r.post("/mcp_lab/mcp", initialize, "Mcp-Session-Id", "a.X").at("error.data.reason"))
}

func TestAForwardedSocketKeepsTheOwnersRetryHint(t *testing.T) {
	full := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer full.Close()
	r := start(t, server.Config{Replica: "b", Peers: map[string]string{"a": full.URL}})
	_, res, err := r.dialer.Dial("ws"+strings.TrimPrefix(r.url, "http")+"/ws?session_id=a.X", nil)
	require.ErrorIs(t, err, websocket.ErrBadHandshake)
	defer res.Body.Close()
	assert.Equal(t, []any{503, "1"}, []any{res.StatusCode, res.Header.Get("Retry-After")})
}

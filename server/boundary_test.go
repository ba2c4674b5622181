package server_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/test/testenv"
	"github.com/gymd-dev/gymd/server"
)

var (
	asTrainer = []string{"Authorization", "Bearer trainer-token"}
	asAgent   = []string{"Authorization", "Bearer agent-token"}
)

func guarded(mode envcore.Mode) server.Config {
	return server.Config{Mode: mode, Token: "trainer-token", AgentToken: "agent-token"}
}

func TestEveryRouteInEveryModeWithEveryCredential(t *testing.T) {
	credentials := [][]string{nil, {"Authorization", "Bearer wrong"}, asAgent, asTrainer}
	type statuses [4]int // for no token, a wrong one, the agent's, the trainer's
	hidden := statuses{401, 401, 404, 404}
	rows := map[string]struct {
		request                string
		simulation, production statuses
	}{
		"/health":             {"GET /health", statuses{200, 200, 200, 200}, statuses{200, 200, 200, 200}},
		"/mcp":                {"POST /mcp", statuses{401, 401, 200, 200}, statuses{401, 401, 200, 200}},
		"/mcp/sse":            {"POST /mcp/sse", statuses{401, 401, 405, 405}, statuses{401, 401, 405, 405}},
		"/mcp/{handle}":       {"POST /mcp/HANDLE", statuses{401, 401, 400, 400}, statuses{401, 401, 400, 400}},
		"/ws":                 {"GET /ws", statuses{401, 401, 401, 400}, hidden},
		"/reset":              {"POST /reset", statuses{401, 401, 401, 200}, hidden},
		"/step":               {"POST /step", statuses{401, 401, 401, 422}, hidden},
		"/state":              {"GET /state?session_id=ID", statuses{401, 401, 401, 200}, hidden},
		"/sessions/{id}":      {"DELETE /sessions/ID", statuses{401, 401, 401, 204}, hidden},
		"/schema":             {"GET /schema", statuses{401, 401, 401, 200}, hidden},
		"/metadata":           {"GET /metadata", statuses{401, 401, 401, 200}, hidden},
		"/openapi.json":       {"GET /openapi.json", statuses{401, 401, 401, 200}, hidden},
		"/list_environments":  {"GET /list_environments", statuses{401, 401, 401, 200}, hidden},
		"/splits":             {"GET /splits", statuses{401, 401, 401, 501}, hidden},
		"/tasks":              {"POST /tasks", statuses{401, 401, 401, 501}, hidden},
		"/num_tasks":          {"POST /num_tasks", statuses{401, 401, 401, 501}, hidden},
		"/task":               {"POST /task", statuses{401, 401, 401, 501}, hidden},
		"/task_range":         {"POST /task_range", statuses{401, 401, 401, 501}, hidden},
		"/metrics":            {"GET /metrics", statuses{401, 401, 401, 200}, hidden},
		"/sessions":           {"GET /sessions", statuses{401, 401, 401, 200}, hidden},
		"/episodes":           {"GET /episodes", statuses{401, 401, 401, 501}, hidden},
		"/episodes/overview":  {"GET /episodes/overview", statuses{401, 401, 401, 501}, hidden},
		"/episodes/tasks":     {"GET /episodes/tasks", statuses{401, 401, 401, 501}, hidden},
		"/episodes/{id}":      {"GET /episodes/1", statuses{401, 401, 401, 501}, hidden},
		"/episodes/{id}/fork": {"POST /episodes/1/fork", statuses{401, 401, 401, 501}, hidden},
		"/web":                {"GET /web", statuses{200, 200, 200, 200}, hidden},
		"/web/{file...}":      {"GET /web/main.js", statuses{200, 200, 200, 200}, hidden},
		"any other":           {"GET /nope", hidden, hidden},
	}
	require.ElementsMatch(t, append(server.RoutePaths(), "any other"), slices.Collect(maps.Keys(rows)), "each route needs a row")

	for _, mode := range []envcore.Mode{envcore.Simulation, envcore.Production} {
		r := start(t, guarded(mode))
		for _, row := range rows {
			want := map[envcore.Mode]statuses{envcore.Simulation: row.simulation, envcore.Production: row.production}[mode]
			for _, prefix := range []string{" /", " /lab/"} {
				created := r.request("POST /mcp", rpc("openenv/session/create", "{}"), asAgent...)
				_, handle, _ := strings.Cut(created.text("result.agent_url"), "/mcp/")
				line := strings.NewReplacer(" /", prefix, "HANDLE", handle, "ID", created.text("result.session_id")).Replace(row.request)
				for i, credential := range credentials {
					res := r.request(line, "{}", credential...)
					assert.Equal(t, want[i], res.status, "%s in %v with %v", line, mode, credential)
					assert.Equal(t, res.status == 401, strings.HasPrefix(res.header.Get("WWW-Authenticate"), "Bearer"))
				}
			}
		}
	}
}

func TestNothingAnAgentReceivesHoldsTheCanaries(t *testing.T) {
	const seed, reward = "8675309123456", "0.5"
	var headersSeen []string
	r := start(t, guarded(envcore.Simulation), func(s *envcore.Spec) {
		s.Middleware = []mcp.Middleware{func(next mcp.MethodHandler) mcp.MethodHandler {
			return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
				if extra := req.GetExtra(); method == "tools/call" && extra != nil {
					headersSeen = append(headersSeen, fmt.Sprint(extra.Header))
				}
				return next(ctx, method, req)
			}
		}}
	})
	trainer := r.dial("/ws", asTrainer...)
	var received strings.Builder
	var id string
	for _, last := range []string{`"finish"`, `"fail","arguments":{"how":"panic"}`, `"fail","arguments":{"how":"fault"}`} {
		require.Contains(t, trainer.ask(`{"type":"reset","data":{"seed":`+seed+`}}`), testenv.Secret)
		info := trainer.ask(sessionMessage)
		id = info.text("data.session_id")
		path := strings.TrimPrefix(info.text("data.agent_url"), r.url)
		opened := r.post(path, initialize, asAgent...)
		linked := append([]string{"Mcp-Session-Id", opened.header.Get("Mcp-Session-Id")}, asAgent...)
		fmt.Fprint(&received, opened)
		for _, body := range []string{
			rpc("tools/list", "{}"), rpc("resources/list", "{}"), rpc("prompts/list", "{}"), rpc("server/discover", "{}"),
			rpc("reset", "{}"), rpc("state", "{}"), rpc("trajectory", "{}"), stateMessage, trajectoryMessage,
			rpc("openenv/session/create", "{}"), rpc("tools/call", `{"name":"state"}`), rpc("tools/call", `{"name":"reset"}`),
			rpc("tools/call", `{"name":"add","arguments":{"n":1}}`), rpc("tools/call", `{"name":`+last+`}`), rpc("tools/call", `{"name":"roll"}`),
		} {
			fmt.Fprint(&received, r.post(path, body, linked...), r.post(path, body, asAgent...))
		}
		require.Subset(t, trainer.ask(trajectoryMessage).at("data"), object{"done": true, "seed": 8675309123456.0})
	}
	require.Contains(t, received.String(), `"structuredContent":{"result":"bye"}`, "the calls did run")
	for _, canary := range []string{testenv.Secret, seed, reward, `"reward"`, "finished", id} {
		assert.NotContains(t, received.String(), canary)
	}
	require.NotEmpty(t, headersSeen)
	assert.NotContains(t, fmt.Sprint(headersSeen), "agent-token")
}

func TestAnAgentReachesNoOtherSession(t *testing.T) {
	r := start(t, guarded(envcore.Simulation))
	created := r.request("POST /mcp", rpc("openenv/session/create", "{}"), asTrainer...)
	id, path := created.text("result.session_id"), strings.TrimPrefix(created.text("result.agent_url"), r.url)
	handle := strings.TrimPrefix(path, "/mcp/")
	ownSocket := r.dial("/mcp", asAgent...)
	for _, guess := range []string{id, handle} {
		for _, body := range []string{rpc("tools/call", fmt.Sprintf(addInSession, guess)), rpc("openenv/session/close", fmt.Sprintf(`{"session_id":%q}`, guess))} {
			assert.Contains(t, r.post("/mcp", body, asAgent...).at("error.message"), "no such session")
			assert.Contains(t, ownSocket.ask(body).at("error.message"), "no such session")
		}
		assert.Contains(t, r.dial("/mcp?session_id="+guess, asAgent...).ask(rpc("tools/list", "{}")).at("error.message"), "no such session")
	}
	assert.Equal(t, 404, r.post("/mcp/"+id, initialize, asAgent...).status, "an id is not a handle")
	assert.Equal(t, 404, r.request("GET /state?session_id="+handle, "", asTrainer...).status, "nor a handle an id")
	assert.NotNil(t, ownSocket.ask(resetMessage).at("error"))

	ping := func(path, mcpSession string) int {
		return r.post(path, rpc("ping", "{}"), append([]string{"Mcp-Session-Id", mcpSession}, asAgent...)...).status
	}
	trainers := r.post("/mcp", initialize, asTrainer...).header.Get("Mcp-Session-Id")
	onHandle := r.post(path, initialize, asAgent...).header.Get("Mcp-Session-Id")
	assert.Equal(t, []int{404, 404, 404, 200}, []int{ping("/mcp", trainers), ping(path, trainers), ping("/mcp", onHandle), ping(path, onHandle)})
	assert.EqualValues(t, 0, r.request("GET /state?session_id="+id, "", asTrainer...).at("step_count"))
}

func TestABrowserSendsItsTokenAsASubprotocol(t *testing.T) {
	r := start(t, guarded(envcore.Simulation))
	ws := r.dial("/ws", "Sec-WebSocket-Protocol", "gymd, bearer."+base64.RawURLEncoding.EncodeToString([]byte("trainer-token")))
	assert.Equal(t, "gymd", ws.Subprotocol())
	assert.Equal(t, "observation", ws.ask(resetMessage).at("type"))
}

func TestAnAgentCannotEvictATrainersSession(t *testing.T) {
	config := guarded(envcore.Simulation)
	config.MaxSessions = 1
	r := start(t, config)
	id := r.request("POST /reset", "", asTrainer...).text("session_id")
	r.request("POST /step?session_id="+id, `{"action":{"tool_name":"finish"}}`, asTrainer...)
	assert.Equal(t, 503, r.post("/mcp", initialize, asAgent...).status)
	assert.Equal(t, 200, r.request("POST /reset", "", asTrainer...).status)
}

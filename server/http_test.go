package server_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envs/echo"
	"github.com/gymd-dev/gymd/internal/test/testenv"
	"github.com/gymd-dev/gymd/server"
)

const addOne = `{"action":{"tool_name":"add","arguments":{"n":1}}}`

func TestHTTPSessionsKeepTheirState(t *testing.T) {
	r := start(t, server.Config{})
	reset := r.request("POST /reset", "")
	id := reset.text("session_id")
	assert.Equal(t, id, reset.header.Get("X-Session-Id"))
	r.request("POST /step", addOne, "X-Session-Id", id)
	r.request("POST /step?session_id="+id, addOne)
	r.request("POST /lab/step", fmt.Sprintf(`{"session_id":%q,%s`, id, addOne[1:]))
	assert.EqualValues(t, 3, r.request("GET /state?session_id="+id, "").at("total"))

	again := r.request("POST /reset", fmt.Sprintf(`{"session_id":%q,"start":5}`, id))
	assert.Equal(t, id, again.at("session_id"))
	assert.Nil(t, again.at("metadata.ignored_options"))
	assert.EqualValues(t, 5, r.request("GET /state?session_id="+id, "").at("total"))

	assert.Equal(t, 400, r.request("GET /state?session_id=other", "", "X-Session-Id", id).status)
	assert.Contains(t, r.request("GET /echo/state?session_id="+id, "").at("detail"), "/lab/")
	assert.Equal(t, 204, r.request("DELETE /sessions/"+id, "").status)
	<-r.Closed
	assert.Equal(t, 404, r.request("POST /step", addOne, "X-Session-Id", id).status)
}

func TestOnlyAStatelessEnvironmentNeedsNoSession(t *testing.T) {
	r := start(t, server.Config{MaxSessions: 1})
	refused := r.request("POST /step", addOne)
	assert.Equal(t, 400, refused.status)
	assert.Contains(t, refused.at("detail"), "POST /reset")
	for range 2 {
		assert.Equal(t, "hi", r.request("POST /echo/step", `{"action":{"tool_name":"echo_message","arguments":{"message":"hi"}}}`).at("observation.result.data"))
	}
}

func TestHTTPErrors(t *testing.T) {
	r := start(t, server.Config{MaxMessageBytes: 200})
	id := r.request("POST /reset", "").text("session_id")
	for _, c := range []struct {
		line, body string
		status     int
		detail     string
	}{
		{"POST /step", `{`, 422, "json_invalid"},
		{"POST /step", `{}`, 422, "loc:[body action]"},
		{"POST /step", `{"action":{"tool_name":1}}`, 422, "loc:[body action tool_name]"},
		{"POST /reset", `{"seed":-1}`, 422, "loc:[body seed]"},
		{"POST /step", strings.Repeat(" ", 201), 413, "200 bytes"},
		{"GET /step", "", 405, "POST"},
		{"GET /ws", "", 400, "WebSocket"},
		{"GET /nope", "", 404, "simulation"},
		{"POST /step", `{"action":{"tool_name":"hang"},"timeout_s":0.01}`, 504, "10ms"},
		{"POST /step", addOne, 409, "reset"},
		{"POST /reset", `{"panic":true}`, 500, "panicked"},
	} {
		res := r.request(c.line, c.body, "X-Session-Id", id)
		assert.Equal(t, c.status, res.status, c.body)
		assert.Contains(t, res.text("detail"), c.detail)
	}
}

func TestAFullServerTakesBackFinishedThenNeglectedHTTPSessions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startOnPipes(t, server.Config{MaxSessions: 3})
		alive := func(id string) bool { return r.request("GET /state?session_id="+id, "").status == 200 }
		created := r.createSession()
		neglected := r.request("POST /reset", "").text("session_id")
		finished := r.request("POST /reset", "").text("session_id")
		assert.Equal(t, 503, r.request("POST /reset", "").status)

		r.request("POST /step", `{"action":{"tool_name":"finish"}}`, "X-Session-Id", finished)
		busy := r.request("POST /reset", "").text("session_id")
		assert.False(t, alive(finished))

		time.Sleep(time.Minute) // on the bubble's clock
		r.request("POST /step", addOne, "X-Session-Id", busy)
		assert.Equal(t, 200, r.request("POST /reset", "").status)
		assert.Equal(t, 503, r.request("POST /reset", "").status)
		assert.Equal(t, []bool{false, true, true}, []bool{alive(neglected), alive(busy), alive(created)})
	})
}

func TestSessionsWithNoSocketExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startOnPipes(t, server.Config{IdleTimeout: time.Minute})
		id := r.createSession()
		time.Sleep(59 * time.Second) // on the bubble's clock
		assert.NotNil(t, r.rpc("tools/list", `{"session_id":%q}`, id).at("result"))
		used := time.Now()
		<-r.Closed
		assert.Equal(t, time.Minute, time.Since(used))
		assert.EqualValues(t, -32602, r.rpc("tools/list", `{"session_id":%q}`, id).at("error.code"))
	})
}

func TestDescriptiveRoutes(t *testing.T) {
	r := start(t, server.Config{})
	assert.Equal(t, doc(`{"status":"healthy"}`), r.request("GET /health", "").doc)
	assert.Contains(t, r.request("GET /echo/metadata", "").at("readme_content"), "# echo")
	schemas := r.request("GET /schema", "")
	assert.Equal(t, "CallToolAction", schemas.at("action.title"))
	assert.Equal(t, "integer", schemas.at("state.properties.total.type"))
	assert.NotNil(t, r.request("GET /openapi.json", "").at("paths./step.post.requestBody"))
}

func TestOriginAndHost(t *testing.T) {
	r := start(t, server.Config{AllowedOrigins: []string{"https://app.example"}, AllowedHosts: []string{"gym.example"}})
	for _, c := range []struct {
		header, value string
		status        int
	}{
		{"Origin", r.url, 200}, {"Origin", "https://app.example", 200},
		{"Origin", "https://other.example", 403}, {"Origin", "null", 403}, {"Origin", "http://127.0.0.1:1", 403},
		{"Host", "localhost:9", 200}, {"Host", "[::1]:9", 200}, {"Host", "GYM.example:443", 200},
		{"Host", "other.example", 403}, {"Host", "localhost.other.example", 403},
	} {
		assert.Equal(t, c.status, r.request("GET /health", "", c.header, c.value).status, c.value)
	}
	assert.Equal(t, 403, r.request("GET /ws", "", "Origin", "https://other.example").status)
	preflight := r.request("OPTIONS /mcp", "", "Origin", "https://app.example")
	assert.Equal(t, "https://app.example", preflight.header.Get("Access-Control-Allow-Origin"))
}

func TestNewRefusesBadSetups(t *testing.T) {
	second := func(_ *server.Server, err error) error { return err }
	for want, err := range map[string]error{
		"no environment": second(server.New(server.Config{})),
		"two":            second(server.New(server.Config{}, echo.Kind, echo.Kind)),
		"is a route":     second(server.New(server.Config{}, testenv.New(t, func(s *envcore.Spec) { s.Name = "mcp" }).Kind)),
		"negative":       second(server.New(server.Config{MaxSteps: -1}, echo.Kind)),
		"must be * or":   second(server.New(server.Config{AllowedOrigins: []string{"app.example"}}, echo.Kind)),
	} {
		assert.ErrorContains(t, err, want)
	}
}

func TestEmbeddingUnderAPrefix(t *testing.T) {
	r := start(t, server.Config{})
	mux := http.NewServeMux()
	mux.Handle("/gym/", http.StripPrefix("/gym", r.server))
	outer := httptest.NewServer(mux)
	defer outer.Close()
	r.url = outer.URL + "/gym"
	require.Equal(t, "observation", r.dial("/echo/ws").ask(resetMessage).at("type"))
}

func TestASessionThatASocketRestartedIsNotTakenForFinished(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startOnPipes(t, server.Config{MaxSessions: 1})
		id := r.request("POST /reset", "").text("session_id")
		r.request("POST /step?session_id="+id, `{"action":{"tool_name":"finish"}}`)
		ws := r.dial("/ws?session_id=" + id)
		ws.ask(resetMessage)
		require.NoError(t, ws.Close())
		synctest.Wait()
		assert.Equal(t, 503, r.request("POST /reset", "").status)
	})
}

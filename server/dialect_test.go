package server_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gorilla/websocket"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envs/echo"
	"github.com/gymd-dev/gymd/internal/test/testenv"
	"github.com/gymd-dev/gymd/server"
)

const addInSession = `{"name":"add","arguments":{"n":1},"session_id":%q}`

func TestTransportsShareOneEpisodeAndOneMiddleware(t *testing.T) {
	var calls atomic.Int64
	count := func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if method == "tools/call" {
				calls.Add(1)
			}
			return next(ctx, method, req)
		}
	}
	r := start(t, server.Config{MaxSessions: 1}, func(s *envcore.Spec) { s.Middleware = []mcp.Middleware{count} })
	id := r.createSession()
	ws := r.dial("/ws?session_id=" + id)
	ws.ask(resetMessage)
	r.rpc("tools/call", addInSession, id)
	r.request("POST /step", addOne, "X-Session-Id", id)
	ws.ask(step("add", `{"n":1}`))
	last := ws.ask(`{"type":"mcp","data":` + rpc("tools/call", `{"name":"add","arguments":{"n":1}}`) + `}`)
	assert.EqualValues(t, 4, last.at("data.result.data"))
	assert.EqualValues(t, 4, ws.ask(stateMessage).at("data.step_count"))
	assert.EqualValues(t, 4, calls.Load())
}

func TestAttachingAndClosing(t *testing.T) {
	r := start(t, server.Config{})
	id := r.createSession()
	attach := func() socket { return r.dial("/ws?session_id=" + id) }
	leave := func(ws socket) {
		ws.send(`{"type":"close"}`)
		require.Equal(t, websocket.CloseNormalClosure, ws.closeCode())
	}
	first := attach()
	first.ask(step("add", `{"n":2}`))
	assert.Equal(t, "SESSION_ERROR", attach().ask(stateMessage).at("data.code"))
	leave(first)

	second := attach()
	assert.EqualValues(t, 2, second.ask(stateMessage).at("data.total"), "close only detaches")
	assert.Contains(t, r.rpc("openenv/session/close", `{"session_id":%q}`, id), `"closed":false,"closing":true`)
	leave(second)
	<-r.Closed
	assert.Equal(t, "SESSION_ERROR", attach().ask(stateMessage).at("data.code"))

	id = r.request("POST /reset", "").text("session_id")
	leave(attach())
	assert.Equal(t, 404, r.request("GET /state?session_id="+id, "").status, "close ends any other session")
}

func TestDialectErrors(t *testing.T) {
	r := start(t, server.Config{MaxSessions: 1})
	id := r.createSession()
	call := func(name, arguments string) string {
		return rpc("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s,"session_id":%q}`, name, arguments, id))
	}
	for _, c := range []struct {
		body string
		code int
	}{
		{`{`, -32700}, {`{}`, -32600}, {`[]`, -32600}, {`{"jsonrpc":"1.0","id":1,"method":"tools/list"}`, -32600},
		{rpc("tools/list", `[]`), -32600}, {rpc("reset", `{}`), -32601},
		{rpc("openenv/session/create", `{}`), -32000}, {rpc("openenv/session/close", `{}`), -32602},
		{rpc("tools/call", `{"name":"peek"}`), -32602}, {rpc("tools/call", `{"name":"peek","session_id":"x"}`), -32602},
		{call("nope", `{}`), -32602}, {call("add", `{"n":0}`), -32602}, {call("add", `[]`), -32602},
		{call("fail", `{"how":"no"}`), -32603}, {call("fail", `{"how":"panic"}`), -32603}, {call("peek", `{}`), -32603},
	} {
		res := r.request("POST /mcp", c.body)
		assert.Equal(t, 200, res.status)
		assert.EqualValues(t, c.code, res.at("error.code"), c.body)
		assert.NotContains(t, res.doc, testenv.Secret)
	}
}

func TestProduction(t *testing.T) {
	r := start(t, server.Config{Mode: envcore.Production})
	for _, line := range []string{"GET /ws", "POST /reset", "GET /echo/state", "GET /schema"} {
		res := r.request(line, "")
		assert.Equal(t, 404, res.status)
		assert.Contains(t, res.at("detail"), "production")
	}
	assert.NotContains(t, r.rpc("tools/list", "{}"), "peek")

	temporary := r.rpc("tools/call", `{"name":"add","arguments":{"n":1}}`)
	assert.Contains(t, temporary.at("result.meta"), "gymd/temporary_instance")
	<-r.Closed

	ws := r.dial("/mcp")
	ws.ask(rpc("tools/call", `{"name":"add","arguments":{"n":1}}`))
	assert.Equal(t, doc(`{"jsonrpc":"2.0","id":7,"result":{"content":[{"type":"text","text":"2"}],"structured_content":{"result":2},"meta":null,"data":2,"is_error":false}}`),
		ws.ask(rpc("tools/call", `{"name":"add","arguments":{"n":1}}`)))
}

func FuzzPost(f *testing.F) {
	f.Add(rpc("tools/call", `{"name":"echo_message","arguments":{"message":"hi"}}`))
	f.Add(`{"action":{"type":"list_tools"},"timeout_s":"9","seed":1}`)
	s, err := server.New(server.Config{}, echo.Kind)
	require.NoError(f, err)
	defer s.Close()
	f.Fuzz(func(t *testing.T, body string) {
		for _, path := range []string{"/mcp", "/step"} {
			w := httptest.NewRecorder()
			s.ServeHTTP(w, httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)))
			require.NotEqual(t, http.StatusInternalServerError, w.Code)
			if w.Header().Get("Content-Type") == "application/json" {
				require.True(t, json.Valid(w.Body.Bytes()))
			}
		}
	})
}

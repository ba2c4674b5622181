package server_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/server"
)

func TestWireTranscript(t *testing.T) {
	ws := start(t, server.Config{MaxSteps: 2}).dial("/echo/ws")
	for _, turn := range [][2]string{
		{`{"type":"reset","data":{"seed":18446744073709551615,"episode_id":"e1"}}`,
			`{"type":"observation","data":{"observation":{"metadata":{"seed":18446744073709551615}},"reward":0.0,"done":false,"metadata":{"seed":18446744073709551615}}}`},
		{step("echo_message", `{"message":"hi"}`),
			`{"type":"observation","data":{"observation":{"tool_name":"echo_message","error":null,"result":{"content":[{"type":"text","text":"hi"}],"structured_content":{"result":"hi"},"meta":null,"data":"hi","is_error":false},"metadata":{}},"reward":null,"done":false}}`},
		{step("x", "null"),
			`{"type":"observation","data":{"observation":{"tool_name":"x","result":null,"error":{"error_type":"tool_not_found","message":"there is no tool named \"x\""},"metadata":{"end_reason":"max_steps"}},"reward":null,"done":true,"truncated":true,"metadata":{"end_reason":"max_steps"}}}`},
		{step("x", "null"),
			`{"type":"error","data":{"message":"the episode is over: reset to start another","code":"EXECUTION_ERROR","reason":"episode_done"}}`},
		{stateMessage, `{"type":"state","data":{"episode_id":"e1","step_count":2}}`},
	} {
		assert.Equal(t, doc(turn[1]), ws.ask(turn[0]))
	}
	ws.send(`{"type":"close"}`)
	assert.Equal(t, websocket.CloseNormalClosure, ws.closeCode())
}

func TestBadMessagesLeaveTheEpisodeUnharmed(t *testing.T) {
	ws := start(t, server.Config{}).dial("/ws")
	ws.ask(step("add", `{"n":2}`))
	for _, c := range [][3]string{
		{``, "INVALID_JSON", "ends too soon"},
		{`{"type":"state"}{}`, "INVALID_JSON", "after the JSON value"},
		{step("add", `{"n":NaN}`), "INVALID_JSON", "NaN and Infinity"},
		{step("add", `{"n":-Infinity}`), "INVALID_JSON", "NaN and Infinity"},
		{step("add", `{"n":1,"n":2}`), "INVALID_JSON", "twice"},
		{step("add", "{\"n\":\"\xff\"}"), "INVALID_JSON", "UTF-8"},
		{step("add", strings.Repeat("[", 200)+strings.Repeat("]", 200)), "INVALID_JSON", "deeper than 200"},
		{`{"type":"dance"}`, "UNKNOWN_TYPE", `"dance"`},
		{`{}`, "UNKNOWN_TYPE", "use reset, step"},
		{`[]`, "VALIDATION_ERROR", "must be an object"},
		{`{"type":"step"}`, "VALIDATION_ERROR", "data: this field is required"},
		{`{"type":"reset","seed":1}`, "VALIDATION_ERROR", "seed: unknown field"},
		{`{"type":"reset","data":{"seed":"x"}}`, "VALIDATION_ERROR", "seed: must be an integer"},
		{`{"type":"reset","timeout_s":0}`, "VALIDATION_ERROR", "timeout_s"},
	} {
		reply := ws.ask(c[0])
		assert.Equal(t, c[1], reply.at("data.code"), c[0])
		assert.Contains(t, reply.at("data.message"), c[2])
	}
	assert.Contains(t, ws.ask(stateMessage), `"step_count":1,"total":2`)
}

func TestAFaultCostsOneEpisodeOnly(t *testing.T) {
	r := start(t, server.Config{})
	victim, bystander := r.dial("/ws"), r.dial("/ws")
	for i, how := range []string{"panic", "goexit", "nan_reward", "fault"} {
		victim.ask(resetMessage)
		reply := victim.ask(step("fail", fmt.Sprintf(`{"how":%q}`, how)))
		assert.Equal(t, true, reply.at("data.fault"), how)
		assert.EqualValues(t, i+1, bystander.ask(step("add", `{"n":1}`)).at("data.observation.result.data"))
	}
}

func TestRequestsBehindASlowStepStayInOrderAndPingsAreAnswered(t *testing.T) {
	r := start(t, server.Config{})
	ws := r.dial("/ws")
	ws.send(step("wait", "null"))
	<-r.Blocked
	for range 10 {
		ws.send(step("add", `{"n":1}`))
	}
	ws.SetPongHandler(func(string) error {
		r.Unblock <- struct{}{}
		for range 200 { // more than the queue holds
			ws.send(step("add", `{"n":1}`))
		}
		return nil
	})
	require.NoError(t, ws.WriteMessage(websocket.PingMessage, nil))
	assert.Equal(t, "woke", ws.receive().at("data.observation.result.data"))
	for i := range 210 {
		require.EqualValues(t, i+1, ws.receive().at("data.observation.result.data"))
	}
}

func TestAHungHandlerIsAnsweredAndLeftBehind(t *testing.T) {
	r := start(t, server.Config{})
	ws := r.dial("/ws")
	ws.ask(resetMessage)
	ws.send(`{"type":"step","timeout_s":0.1,"data":{"tool_name":"hang"}}`)
	ws.send(resetMessage)
	assert.Contains(t, ws.receive(), `"reason":"timeout","fault":true`)
	assert.Equal(t, "observation", ws.receive().at("type"))
	r.Unblock <- struct{}{}
	<-r.Closed
	assert.EqualValues(t, 0, ws.ask(step("peek", "null")).at("data.observation.result.data"))
}

func TestAnOversizedMessageGetsAnErrorAnd1009(t *testing.T) {
	r := start(t, server.Config{MaxMessageBytes: 1000, MaxSessions: 1})
	ws := r.dial("/ws")
	assert.Equal(t, "state", ws.ask(fmt.Sprintf("%-1000s", stateMessage)).at("type"))
	assert.Contains(t, ws.ask(strings.Repeat(" ", 1<<20)).at("data.message"), "larger than 1000 bytes")
	assert.Equal(t, websocket.CloseMessageTooBig, ws.closeCode())
	assert.True(t, r.hasRoom())
}

func TestCapacityIsTheReplyToTheFirstRequest(t *testing.T) {
	r := start(t, server.Config{MaxSessions: 2}, func(s *envcore.Spec) { s.MaxSessions = 1 })
	first := r.dial("/ws")
	first.ask(resetMessage)
	overOwnCap := r.dial("/ws")
	assert.Contains(t, overOwnCap.ask(resetMessage), `"code":"CAPACITY_REACHED","active_sessions":1,"max_sessions":1`)
	assert.Equal(t, websocket.CloseTryAgainLater, overOwnCap.closeCode())

	r.dial("/echo/ws").ask(resetMessage)
	assert.EqualValues(t, 2, r.dial("/echo/ws").ask(resetMessage).at("data.max_sessions"))

	require.NoError(t, first.Close())
	<-r.Closed
	assert.Equal(t, "observation", r.dial("/ws").ask(resetMessage).at("type"))
}

func TestAFactoryErrorIsDeliveredAndFreesTheSlot(t *testing.T) {
	r := start(t, server.Config{MaxSessions: 1})
	r.FactoryFails.Store(true)
	ws := r.dial("/ws")
	assert.Equal(t, "FACTORY_ERROR", ws.ask(resetMessage).at("data.code"))
	assert.Equal(t, websocket.CloseInternalServerErr, ws.closeCode())
	assert.EqualValues(t, -32000, r.rpc("openenv/session/create", "{}").at("error.code"))
	assert.Equal(t, 500, r.request("POST /reset", "").status)
	r.FactoryFails.Store(false)
	assert.True(t, r.hasRoom())
}

func TestLeavingInMidStepFreesTheSlot(t *testing.T) {
	r := start(t, server.Config{MaxSessions: 1})
	ws := r.dial("/ws")
	ws.send(step("wait", "null"))
	<-r.Blocked
	require.NoError(t, ws.Close())
	<-r.Closed
	assert.True(t, r.hasRoom())
}

func TestSilentAndDeafPeersLoseTheirSlots(t *testing.T) {
	for name, misbehave := range map[string]func(socket){
		"half open":   func(socket) {},
		"never reads": func(ws socket) { ws.send(step("pad", `{"n":100000}`)) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := startOnPipes(t, server.Config{MaxSessions: 1})
				ws := r.dial("/ws")
				ws.ask(resetMessage)
				misbehave(ws)
				began := time.Now()
				<-r.Closed
				assert.Equal(t, server.DefaultIdleTimeout, time.Since(began))
				assert.True(t, r.hasRoom())
			})
		})
	}
}

func TestAPeerThatOnlyAnswersPingsIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ws := startOnPipes(t, server.Config{}).dial("/ws")
		ws.ask(step("add", `{"n":3}`))
		time.AfterFunc(10*server.DefaultIdleTimeout, func() { ws.send(stateMessage) })
		assert.EqualValues(t, 3, ws.receive().at("data.total"))
	})
}

func TestCloseEndsSocketsAndInstances(t *testing.T) {
	r := start(t, server.Config{})
	ws := r.dial("/ws")
	ws.ask(resetMessage)
	r.createSession()
	ws.send(step("wait", "null")) // a busy instance is closed too
	<-r.Blocked
	code := make(chan int, 1)
	ws.SetCloseHandler(func(c int, _ string) error { code <- c; return ws.Close() })
	go func() {
		for err := error(nil); err == nil; {
			_, _, err = ws.ReadMessage()
		}
	}()
	require.NoError(t, r.server.Close())
	assert.Equal(t, websocket.CloseGoingAway, <-code)
	assert.Len(t, r.Closed, 2)
	assert.Equal(t, 503, r.request("GET /health", "").status)
	assert.False(t, r.hasRoom())
}

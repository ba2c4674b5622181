package server_test

import (
	"context"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/rubric"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/internal/test/testenv"
	"github.com/gymd-dev/gymd/server"
)

func stored(t *testing.T) server.Config {
	return server.Config{Store: filepath.Join(t.TempDir(), "episodes.db")}
}

// stop shuts the server down. Its sockets go first, or it would wait for their goodbyes.
func (r *rig) stop(sockets ...socket) {
	for _, ws := range sockets {
		require.NoError(r.t, ws.Close())
	}
	require.NoError(r.t, r.server.Close())
}

func TestSessionsGoOnAfterARestart(t *testing.T) {
	var judged atomic.Int64
	judge := func(s *envcore.Spec) {
		s.Rubric = rubric.EachStep(func(context.Context, *envcore.Transcript) (float64, error) { return float64(judged.Add(1)), nil })
	}
	config := stored(t)
	r := start(t, config, judge)
	ws := r.dial("/ws")
	info := ws.ask(sessionMessage)
	ws.ask(with(`{"type":"reset","data":{"seed":18446744073709551615,"start":2}}`, "seq", 1))
	agent := r.connect(ws.ask(sessionMessage).text("data.agent_url"), "", nil)
	callTool(t, agent, "roll", nil)
	last := with(step("add", `{"n":3}`), "seq", 2)
	lastReply, trajectory := ws.ask(last), ws.ask(trajectoryMessage)
	forks := append(ws.fork(`{"seeds":[9,9]}`), ws.fork(`{"n":2}`)...)
	rolls := ws.ask(toEach([]string{forks[0], forks[2]}, step("roll", "null")))
	ws.ask(toEach(forks[3:], `{"type":"close"}`))
	overHTTP, unused := r.request("POST /reset", "").text("session_id"), r.createSession()
	r.stop(ws)

	r = start(t, config, judge)
	before := judged.Load()
	ws = r.dial("/ws?session_id=" + info.text("data.session_id"))
	assert.Equal(t, lastReply, ws.ask(last))
	assert.Equal(t, trajectory, ws.ask(trajectoryMessage))
	assert.Equal(t, before, judged.Load())
	assert.Equal(t, rolls.at("data.1.data.observation"), ws.ask(with(step("roll", "null"), "seq", 3)).at("data.observation"))
	assert.Equal(t, rolls.at("data.0.data.observation"), ws.ask(toEach(forks[1:2], step("roll", "null"))).at("data.0.data.observation"))
	assert.Equal(t, "SESSION_ERROR", ws.ask(toEach(forks[3:], stateMessage)).at("data.0.data.code"), "a closed session stays closed")
	assert.Equal(t, 200, r.request("POST /step?session_id="+overHTTP, addOne).status)
	assert.EqualValues(t, 1, r.rpc("tools/call", addInSession, unused).at("result.data"))
}

func TestAFaultAndItsNumberSurviveARestart(t *testing.T) {
	for _, fatal := range []string{step("fail", `{"how":"panic"}`), with(step("hang", "null"), "timeout_s", 0.05), `{"type":"reset","data":{"panic":true}}`} {
		config := stored(t)
		r := start(t, config)
		ws := r.dial("/ws")
		id := ws.ask(sessionMessage).text("data.session_id")
		ws.ask(step("add", `{"n":1}`))
		failure, trajectory := ws.ask(with(fatal, "seq", 1)), ws.ask(trajectoryMessage)
		require.Equal(t, true, failure.at("data.fault"))
		if len(r.Blocked) > 0 {
			r.Unblock <- struct{}{}
		}
		r.stop(ws)

		ws = start(t, config).dial("/ws?session_id=" + id)
		assert.Equal(t, failure, ws.ask(with(fatal, "seq", 1)))
		assert.Equal(t, trajectory, ws.ask(trajectoryMessage))
		assert.Equal(t, "observation", ws.ask(with(resetMessage, "seq", 2)).at("type"))
	}
}

func TestWhatCannotBeRebuiltExactlyIsRefusedWithTheReason(t *testing.T) {
	var calls atomic.Int64
	clock := func(s *envcore.Spec) {
		s.Tools = append(s.Tools, envcore.Tool("clock", "", func(any, context.Context, envcore.Empty) (int64, error) { return calls.Add(1), nil }))
	}
	for _, c := range []struct {
		action, reason string
		change         func(*envcore.Spec)
	}{
		{step("clock", "null"), "the observation was", clock},
		{step("peek", "null"), "Replayable", func(s *envcore.Spec) { s.Replayable = false }},
		{step("peek", "null"), `version "2"`, func(s *envcore.Spec) { s.Version = "2" }},
		{`{"type":"step","data":{"type":"code","code":"1"}}`, "has run Python", clock},
	} {
		config := stored(t)
		if config.CodeMode = c.reason == "has run Python"; config.CodeMode {
			testenv.Sandbox(t, sandbox.Config{})
		}
		r := start(t, config, clock)
		ws := r.dial("/ws")
		id := ws.ask(sessionMessage).text("data.session_id")
		ws.ask(c.action)
		if config.CodeMode {
			assert.Contains(t, ws.ask(`{"type":"fork"}`).at("data.message"), c.reason)
		}
		r.stop(ws)

		refused := start(t, config, c.change).dial("/ws?session_id=" + id).ask(stateMessage)
		assert.Equal(t, "SESSION_ERROR", refused.at("data.code"))
		assert.Contains(t, refused.at("data.message"), c.reason)
	}
}

func TestAnAgentCannotRecoverATrainersSession(t *testing.T) {
	config := guarded(envcore.Simulation)
	config.Store = stored(t).Store
	r := start(t, config)
	id := r.request("POST /reset", "", asTrainer...).text("session_id")
	r.stop()
	r = start(t, config)
	assert.Contains(t, r.post("/mcp", rpc("tools/list", `{"session_id":"`+id+`"}`), asAgent...).at("error.message"), "no such session")
	assert.Zero(t, r.Made.Load())
}

func TestPingsAreAnsweredDuringARecovery(t *testing.T) {
	config := stored(t)
	r := start(t, config)
	ws := r.dial("/ws")
	id := ws.ask(sessionMessage).text("data.session_id")
	ws.send(step("wait", "null"))
	<-r.Blocked
	r.Unblock <- struct{}{}
	ws.receive()
	r.stop(ws)

	r = start(t, config)
	ws = r.dial("/ws?session_id=" + id)
	<-r.Blocked
	ws.send(stateMessage)
	ws.SetPongHandler(func(string) error {
		r.Unblock <- struct{}{}
		return nil
	})
	require.NoError(t, ws.WriteMessage(websocket.PingMessage, nil))
	assert.EqualValues(t, 1, ws.receive().at("data.step_count"))
}

package server_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/rubric"
	"github.com/gymd-dev/gymd/internal/test/testenv"
	"github.com/gymd-dev/gymd/server"
)

// with adds a member to a message.
func with(message, name string, value any) string {
	if text, ok := value.(string); ok {
		value = `"` + text + `"`
	}
	return fmt.Sprintf(`{%q:%v,%s`, name, value, message[1:])
}

func (s socket) fork(data string) (ids []string) {
	s.t.Helper()
	reply := s.ask(`{"type":"fork","data":` + data + `}`)
	require.Equal(s.t, "fork", reply.at("type"), reply)
	for _, id := range reply.at("data.session_ids").([]any) {
		ids = append(ids, id.(string))
	}
	return ids
}

func batchOf(items ...string) string {
	return `{"type":"batch","data":[` + strings.Join(items, ",") + `]}`
}

func toEach(ids []string, message string) string {
	var items []string
	for _, id := range ids {
		items = append(items, with(message, "session_id", id))
	}
	return batchOf(items...)
}

func TestANumberedRequestRunsExactlyOnce(t *testing.T) {
	ws := start(t, server.Config{}).dial("/ws")
	add := step("add", `{"n":1}`)
	first := ws.ask(with(add, "seq", 1))
	assert.EqualValues(t, 1, first.at("seq"))
	assert.Equal(t, first, ws.ask(with(add, "seq", 1)))

	for _, wrong := range []string{with(step("add", `{"n":2}`), "seq", 1), with(add, "seq", 3), with(add, "seq", 0), with(stateMessage, "seq", 2)} {
		refused := ws.ask(wrong)
		assert.Contains(t, refused.at("data.message"), "seq: ", wrong)
		assert.Nil(t, refused.at("seq"))
	}
	for i, bad := range []string{`{"type":"step"}`, `{"type":"step","data":{"tool":1}}`, step("fail", `{"how":"panic"}`)} {
		failure := ws.ask(with(bad, "seq", i+2))
		assert.EqualValues(t, i+2, failure.at("seq"), "errors use up a number")
		assert.Equal(t, failure, ws.ask(with(bad, "seq", i+2)))
	}
	assert.EqualValues(t, 4, ws.ask(sessionMessage).at("data.last_seq"))
}

func TestARetryThatOvertakesItsRequestWaitsForIt(t *testing.T) {
	r := start(t, server.Config{})
	old := r.dial("/ws")
	id := old.ask(sessionMessage).text("data.session_id")
	old.send(with(step("hang", "null"), "seq", 1))
	old.send(step("add", `{"n":1}`))
	<-r.Blocked

	next := r.dial("/ws?takeover=1&session_id=" + id)
	next.send(with(step("hang", "null"), "seq", 1))
	assert.Equal(t, websocket.ClosePolicyViolation, old.closeCode())
	r.Unblock <- struct{}{}
	assert.EqualValues(t, 100, next.receive().at("data.reward"))
	assert.Contains(t, next.ask(stateMessage), `"step_count":1,"total":100`, "it ran once, and what the old socket had queued never did")
}

func TestForksReplayWithoutAskingTheJudgeAgain(t *testing.T) {
	var judged atomic.Int64
	r := start(t, server.Config{}, func(s *envcore.Spec) {
		s.Rubric = rubric.EachStep(func(context.Context, *envcore.Transcript) (float64, error) { return float64(judged.Add(1)) * 10, nil })
	})
	ws := r.dial("/ws")
	ws.ask(trajectoryMessage)
	ws.ask(step("roll", "null"))
	ws.ask(step("add", `{"n":3}`))
	same, reseeded := ws.fork(`{"n":2}`), ws.fork(`{"seeds":[1,1,2]}`)
	require.EqualValues(t, 2, judged.Load())

	copied := r.dial("/ws?session_id=" + reseeded[0])
	assert.EqualValues(t, 33, copied.ask(trajectoryMessage).at("data.total_reward"))
	assert.NotEqual(t, ws.ask(stateMessage).at("data.episode_id"), copied.ask(stateMessage).at("data.episode_id"))
	firstRoll := copied.ask(step("roll", "null")).at("data.observation")
	grandchild := copied.fork(`{}`) // its replay must repeat the reseeding
	secondRoll := copied.ask(step("roll", "null")).at("data.observation")

	rolls := ws.ask(toEach(append(append(same, reseeded[1:]...), grandchild...), step("roll", "null")))
	own := ws.ask(step("roll", "null")).at("data.observation")
	assert.Equal(t, []any{own, own, firstRoll, secondRoll}, []any{
		rolls.at("data.0.data.observation"), rolls.at("data.1.data.observation"), rolls.at("data.2.data.observation"), rolls.at("data.4.data.observation"),
	})
	assert.Subset(t, r.dial("/ws?session_id="+same[0]).ask(trajectoryMessage).at("data"), object{"cut": true, "steps": []any{}}, "it has no hole in the middle")
	assert.NotContains(t, []any{own, firstRoll}, rolls.at("data.3.data.observation"))
}

func TestAForkIsAllOrNone(t *testing.T) {
	var calls atomic.Int64
	r := start(t, server.Config{MaxSessions: 4}, func(s *envcore.Spec) {
		s.Tools = append(s.Tools, envcore.Tool("clock", "", func(any, context.Context, envcore.Empty) (int64, error) { return calls.Add(1), nil }))
	})
	ws := r.dial("/ws")
	ws.ask(resetMessage)
	for data, code := range map[string]string{`{"n":4}`: "CAPACITY_REACHED", `{"n":0}`: "VALIDATION_ERROR", `{"n":1,"seeds":[]}`: "VALIDATION_ERROR", `{"n":2,"seeds":[1]}`: "VALIDATION_ERROR"} {
		assert.Equal(t, code, ws.ask(`{"type":"fork","data":`+data+`}`).at("data.code"))
	}
	ws.ask(step("clock", "null"))
	refused := ws.ask(`{"type":"fork","data":{"n":3}}`)
	assert.Equal(t, "not_forkable", refused.at("data.reason"))
	assert.Contains(t, refused.at("data.message"), "step 1: the observation was")
	assert.EqualValues(t, 1, ws.ask(stateMessage).at("data.step_count"))
	ws.ask(resetMessage)
	assert.Len(t, ws.fork(`{"n":3}`), 3)

	ws = start(t, server.Config{}, func(s *envcore.Spec) { s.Replayable = false }).dial("/ws")
	assert.Len(t, ws.fork(`{"n":2}`), 2, "with no episode there is nothing to copy")
	ws.ask(resetMessage)
	assert.Contains(t, ws.ask(`{"type":"fork"}`).at("data.message"), "no Clone method")
}

func TestOneItemsErrorDoesNotTouchTheOthers(t *testing.T) {
	r := start(t, server.Config{})
	ws := r.dial("/ws")
	ids := ws.fork(`{"n":5}`)
	r.dial("/ws?session_id=" + ids[4]).ask(stateMessage)
	add := step("add", `{"n":2}`)
	replies := ws.ask(batchOf(
		with(with(add, "seq", 1), "session_id", ids[0]), with(add, "session_id", ids[0]), with(step("fail", `{"how":"goexit"}`), "session_id", ids[1]),
		with(`{"type":"close"}`, "session_id", ids[2]), with(`{"type":"fork"}`, "session_id", ids[3]), with(add, "session_id", ids[4]),
		with(add, "session_id", "nobody"), add, "7",
	))
	var got []string
	for i := range 9 {
		got = append(got, replies.text(fmt.Sprint("data.", i, ".type"))+" "+replies.text(fmt.Sprint("data.", i, ".data.code")))
	}
	assert.Equal(t, []string{
		"observation <nil>", "error VALIDATION_ERROR", "error EXECUTION_ERROR", "closed <nil>", "error VALIDATION_ERROR",
		"error SESSION_ERROR", "error SESSION_ERROR", "error VALIDATION_ERROR", "error VALIDATION_ERROR",
	}, got)
	assert.Equal(t, replies.at("data.0"), ws.ask(toEach(ids[:1], with(add, "seq", 1))).at("data.0"))
	assert.EqualValues(t, 2, ws.ask(toEach(ids[:1], stateMessage)).at("data.0.data.total"))
	assert.Equal(t, doc(`{"type":"batch","data":[]}`), ws.ask(batchOf()))
	assert.Contains(t, ws.ask(toEach(make([]string, 4097), add)).at("data.message"), "4096")
}

func TestSlowItemsRunTogether(t *testing.T) {
	r := start(t, server.Config{})
	ws := r.dial("/ws")
	ids := ws.fork(`{"n":300}`)
	ws.send(toEach(ids, step("wait", "null")))
	for range ids {
		<-r.Blocked
	}
	for range ids {
		r.Unblock <- struct{}{}
	}
	assert.Equal(t, len(ids), strings.Count(string(ws.receive()), `"data":"woke"`))
}

func TestForksLiveAsLongAsTheSocketThatMadeOrLastUsedThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startOnPipes(t, server.Config{})
		open := func() float64 { return r.metric(`gymd_sessions{env="lab"}`) }
		pause := func(d time.Duration, alive ...socket) {
			for range d / time.Minute {
				time.Sleep(time.Minute)
				for _, ws := range alive {
					ws.ask(stateMessage)
				}
			}
		}
		maker, user := r.dial("/ws"), r.dial("/ws")
		id := maker.ask(sessionMessage).text("data.session_id")
		forks := maker.fork(`{"n":3}`)
		user.ask(toEach(forks[:1], stateMessage))
		user.ask(mcpMessage(addIn(forks[1])))
		require.NoError(t, maker.Close())
		maker = r.dial("/ws?takeover=1&session_id=" + id)
		pause(time.Hour, maker, user)
		assert.Equal(t, 5.0, open(), "a socket that resumes keeps them")

		require.NoError(t, maker.Close())
		pause(14*time.Minute, user)
		assert.Equal(t, 5.0, open(), "the idle time starts when the socket leaves")
		pause(time.Hour, user)
		assert.Equal(t, 3.0, open())
		require.NoError(t, user.Close())
		pause(16 * time.Minute)
		assert.Zero(t, open())
	})
}

func TestARefusedForkEvictsNobody(t *testing.T) {
	for name, limit := range map[string]func(*server.Config, *envcore.Spec){
		"server":      func(c *server.Config, _ *envcore.Spec) { c.MaxSessions = 4 },
		"environment": func(_ *server.Config, s *envcore.Spec) { s.MaxSessions = 4 },
	} {
		if name == "environment" && !testenv.Full() {
			continue // its refusal comes after 5 s of waiting for room
		}
		var config server.Config
		limit(&config, new(envcore.Spec))
		r := start(t, config, func(s *envcore.Spec) { limit(new(server.Config), s) })
		ws := r.dial("/ws")
		ws.ask(step("fail", `{"how":"panic"}`))
		for range 2 {
			r.request("POST /step?session_id="+r.request("POST /reset", "").text("session_id"), `{"action":{"tool_name":"finish"}}`)
		}
		assert.Equal(t, "CAPACITY_REACHED", ws.ask(`{"type":"fork","data":{"n":4}}`).at("data.code"), name)
		assert.Equal(t, "not_forkable", ws.ask(`{"type":"fork","data":{"n":3}}`).at("data.reason"), name)
		assert.Equal(t, 3.0, r.metric(`gymd_sessions{env="lab"}`), name)
		ws.ask(resetMessage)
		ws.fork(`{"n":2}`)
		assert.Equal(t, 4.0, r.metric(`gymd_sessions{env="lab"}`), "%s: it evicts only as many as it needs", name)
	}
}

func TestTimeoutOfABatchOrAnMCPMessage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ws := startOnPipes(t, server.Config{}).dial("/ws")
		ids, wait, began := ws.fork(`{"n":2}`), step("wait", "{}"), time.Now()
		assert.Equal(t, "timeout", ws.ask(with(toEach(ids[:1], wait), "timeout_s", 2)).at("data.0.data.reason"))
		assert.Equal(t, "timeout", ws.ask(with(toEach(ids[1:], with(wait, "timeout_s", 3)), "timeout_s", 1)).at("data.0.data.reason"))
		assert.Equal(t, "timeout", ws.ask(with(mcpMessage(`{"name":"wait"}`), "timeout_s", 4)).at("data.error.data.reason"))
		assert.Equal(t, 9*time.Second, time.Since(began))
	})
}

func TestANumberedPOSTRunsExactlyOnceEvenAcrossARestart(t *testing.T) {
	config := stored(t)
	r := start(t, config)
	first := r.request("POST /reset", `{"seq":1}`)
	assert.Equal(t, 1.0, first.at("seq"))
	in := "?session_id=" + first.text("session_id")
	for i, c := range []struct {
		route, body string
		status      int
	}{
		{"/step", addOne, 200}, {"/step", `{"action":{"tool":1}}`, 422}, {"/step", `{"action":{"tool_name":"fail","arguments":{"how":"panic"}}}`, 500},
		{"/reset", `{"start":5}`, 200}, {"/step", addOne, 200},
	} {
		send := func() []any {
			res := r.request("POST "+c.route+in, with(c.body, "seq", i+2))
			return []any{res.status, res.at("seq"), res.doc}
		}
		reply := send()
		assert.Equal(t, []any{c.status, float64(i + 2)}, reply[:2])
		assert.Equal(t, reply, send())
		r.stop()
		r = start(t, config)
		assert.Equal(t, reply, send())
	}
	assert.Equal(t, 6.0, r.request("GET /state"+in, "").at("total"))
	skipped := r.request("POST /step"+in, with(addOne, "seq", 9))
	assert.Equal(t, []any{422, []any{"body", "seq"}, nil}, []any{skipped.status, skipped.at("detail.0.loc"), skipped.at("seq")})
	assert.Equal(t, []any{"seq"}, r.request("POST /reset", `{"seq":"MKV"}`).at("metadata.ignored_options"), "text is an option")
}

func TestABatchRecoversItsSessionsTogether(t *testing.T) {
	config := stored(t)
	r := start(t, config)
	ws := r.dial("/ws")
	ids := ws.fork(`{"n":32}`)
	stepAll := func(message string) string { // the tool wait returns only once all are in it
		ws.send(toEach(ids, message))
		for range ids {
			select {
			case <-r.Blocked:
			case <-time.After(20 * time.Second):
				t.Fatal("they run one at a time")
			}
		}
		for range ids {
			r.Unblock <- struct{}{}
		}
		return string(ws.receive())
	}
	stepAll(step("wait", "{}"))
	r.stop(ws)
	r = start(t, config)
	ws = r.dial("/ws")
	assert.Equal(t, len(ids), strings.Count(stepAll(stateMessage), `"step_count":1`))
}

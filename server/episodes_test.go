package server_test

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/internal/store/episodes"
	"github.com/gymd-dev/gymd/internal/test/testenv"
	"github.com/gymd-dev/gymd/server"
)

func (r *rig) get(path string) response { return r.request("GET "+path, "") }

// column returns one member of each object in a list.
func (d doc) column(list, member string) (values []any) {
	for _, item := range d.at(list).([]any) {
		values = append(values, item.(object)[member])
	}
	return values
}

func (s socket) play(messages ...string) (last doc) {
	for _, message := range messages {
		last = s.ask(message)
	}
	return last
}

func TestSessionsAreListedWithoutTheMeansToReachThem(t *testing.T) {
	r := start(t, server.Config{MaxSessions: 9})
	playing, faulted, busy := r.dial("/ws"), r.dial("/ws"), r.dial("/ws")
	info := playing.play(`{"type":"reset","data":{"episode_id":"mine"}}`, step("add", `{"n":3}`), sessionMessage)
	faulted.play(step("add", `{"n":1}`), step("fail", `{"how":"panic"}`))
	busy.play(resetMessage, step("add", `{"n":2}`))
	busy.send(step("wait", "{}"))
	<-r.Blocked
	r.dial("/echo/ws").ask(sessionMessage)

	all := r.get("/sessions")
	assert.Equal(t, []any{4.0, 9.0, object{"lab": 3.0, "echo": 1.0}, nil}, []any{all.at("active_sessions"), all.at("max_sessions"), all.at("by_env"), all.at("next_offset")})
	assert.ElementsMatch(t, []any{"unfinished", "unfinished", "fault", "new"}, all.column("sessions", "status"))
	assert.ElementsMatch(t, []any{3.0, 2.0, nil, 0.0}, all.column("sessions", "total_reward"))
	assert.Contains(t, all.column("sessions", "episode_id"), "mine")
	_, handle, _ := strings.Cut(info.text("data.agent_url"), "/mcp/")
	assert.NotContains(t, all.doc, info.text("data.session_id"))
	assert.NotContains(t, all.doc, handle)

	first, second := r.get("/echo/sessions?env=lab&limit=2"), r.get("/sessions?env=lab&offset=2")
	assert.EqualValues(t, 2, first.at("next_offset"))
	assert.ElementsMatch(t, []any{3.0, 2.0, nil}, append(first.column("sessions", "total_reward"), second.column("sessions", "total_reward")...))
	assert.Equal(t, []any{}, r.get("/sessions?offset=9223372036854775807").at("sessions"))
}

func TestASessionsIdleTimeStartsAtItsLastRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startOnPipes(t, server.Config{})
		r.request("POST /reset", "")
		time.Sleep(5 * time.Second)
		ws := r.dial("/ws")
		time.Sleep(time.Second)
		ws.ask(resetMessage)
		time.Sleep(2 * time.Second)
		assert.ElementsMatch(t, []any{8.0, 2.0}, r.get("/sessions").column("sessions", "idle_s"))
	})
}

func TestStoredEpisodesAreFilteredAndPaged(t *testing.T) {
	r := start(t, stored(t))
	assert.Equal(t, []any{}, r.get("/episodes").at("episodes"))
	ws, finish := r.dial("/ws"), step("finish", "{}")
	ws.play(`{"type":"reset","data":{"seed":18446744073709551615}}`, step("add", `{"n":1}`), finish)
	ws.play(resetMessage, step("add", `{"n":5}`), finish)
	ws.play(resetMessage, step("add", `{"n":2}`), step("fail", `{"how":"panic"}`))
	ws.play(resetMessage)
	r.dial("/echo/ws").ask(resetMessage)

	for query, want := range map[string][]any{
		"": {5.0, 4.0, 3.0, 2.0, 1.0}, "env=echo": {5.0}, "status=fault": {3.0}, "end_reason=finished": {2.0, 1.0},
		"min_reward=1.5": {2.0, 1.0}, "env=lab&max_reward=2": {4.0, 1.0}, "before=3": {2.0, 1.0}, "before=1": nil, "stride=2": {5.0, 3.0, 1.0},
	} {
		assert.Equal(t, want, r.get("/episodes?"+query).column("episodes", "id"), query)
	}
	assert.EqualValues(t, 4, r.get("/episodes?limit=2").at("next_before"))
	assert.Subset(t, r.get("/episodes/3").at("entries.2"), object{"kind": "fault", "has_reward": false})
	assert.Contains(t, r.get("/episodes/3").doc, `"total_reward":null`)

	head, tail := r.get("/episodes/1?limit=2"), r.get("/episodes/1?offset=2")
	assert.Equal(t, []any{"18446744073709551615", 2.0, nil}, []any{head.at("seed"), head.at("next_offset"), tail.at("next_offset")})
	assert.Equal(t, []any{0.0, 1.0, 0.5}, append(head.column("entries", "reward"), tail.column("entries", "reward")...))

	for _, query := range []string{"min_rewad=1", "min_reward=NaN", "min_reward=", "limit=0", "limit=1001", "status=done", "stride=0", "before=0", "env=a&env=b"} {
		res := r.get("/episodes?" + query)
		assert.Equal(t, 422, res.status, query)
		assert.Equal(t, []any{"query", query[:strings.Index(query, "=")]}, res.at("detail.0.loc"))
	}
	assert.Equal(t, []int{404, 404}, []int{r.get("/episodes/6").status, r.get("/episodes/0").status})
}

func TestStoredEpisodesAreSummedUpAndGrouped(t *testing.T) {
	r := start(t, stored(t))
	none := r.get("/episodes/overview")
	assert.Equal(t, []any{0.0, nil, []any{}, []any{}}, []any{none.at("count"), none.at("mean"), none.at("buckets"), none.at("dots")})
	assert.Equal(t, []any{}, r.get("/episodes/tasks").at("groups"))
	ws := r.dial("/ws")
	for _, n := range []string{"1", "5", "3"} {
		ws.play(`{"type":"reset","data":{"seed":1}}`, step("add", `{"n":`+n+`}`), step("finish", "{}"))
	}
	for query, want := range map[string][]any{
		"": {3.0, 2.0, 1.0}, "sort=-reward&offset=1": {3.0, 1.0}, "before=3&last=1": {2.0}, "end_reason_contains=FIN&limit=1": {3.0}, "end_reason=fin": nil, "offset=9": nil,
	} {
		assert.Equal(t, want, r.get("/episodes/overview?"+query).column("episodes", "id"), query)
	}
	assert.Subset(t, r.get("/episodes/tasks?of=2").at("groups.0"), object{"id": 1.0, "title": "seed 1", "count": 3.0, "mean": 3.5, "spread": 2.0, "mark": "mixed"})
	assert.Equal(t, 404, r.get("/episodes/tasks?of=4").status)
	for _, order := range episodes.EpisodeOrders {
		assert.Equal(t, 200, r.get("/episodes/overview?sort="+string(order)).status, order)
	}
	for _, order := range episodes.GroupOrders {
		assert.Equal(t, 200, r.get("/episodes/tasks?sort="+string(order)).status, order)
	}
	for _, query := range []string{"overview?sort=mean", "overview?last=1000001", "overview?axis=x", "tasks?mark=x", "tasks?min_reward=1", "tasks?offset=-1"} {
		res := r.get("/episodes/" + query)
		assert.Equal(t, 422, res.status, query)
		assert.Equal(t, []any{"query", query[strings.Index(query, "?")+1 : strings.Index(query, "=")]}, res.at("detail.0.loc"))
	}
}

func TestAPageOfLargeEntriesEndsEarly(t *testing.T) {
	r := start(t, stored(t))
	r.dial("/ws").play(resetMessage, step("pad", `{"n":1200000}`), step("add", `{"n":1}`))
	assert.EqualValues(t, 2, r.get("/episodes/1").at("next_offset"))
}

func TestAForkOfAStoredEpisodeGoesOnFromItsStep(t *testing.T) {
	config := stored(t)
	r := start(t, config)
	ws, roll := r.dial("/ws"), step("roll", "{}")
	ws.play(`{"type":"reset","data":{"seed":18446744073709551615,"start":10}}`, step("add", `{"n":1}`))
	rolled := ws.ask(roll)
	ws.play(step("add", `{"n":2}`), step("fail", `{"how":"panic"}`))
	original := r.get("/episodes/1").doc

	forked := r.request("POST /echo/episodes/1/fork", `{"step":1}`)
	require.Equal(t, []any{"lab", 2.0}, []any{forked.at("env"), forked.at("id")}, forked)
	fork := r.dial("/ws?session_id=" + forked.text("session_id"))
	assert.Equal(t, rolled, fork.ask(roll), "it has the same future")
	assert.EqualValues(t, 18, fork.ask(step("add", `{"n":7}`)).at("data.observation.result.data"))
	assert.Subset(t, r.get("/episodes?limit=1").at("episodes.0"), object{"parent": 1.0, "steps": 3.0, "total_reward": 8.0, "episode_id": forked.at("episode_id")})
	assert.Equal(t, original, r.get("/episodes/1").doc)
	assert.Equal(t, 200, r.request("POST /episodes/1/fork", `{"step":3}`).status, "from just before the fault")
	assert.Equal(t, 200, r.request("POST /episodes/2/fork", `{"step":2}`).status, "a fork of a fork")

	r.stop(ws, fork)
	assert.Equal(t, []journal.Kind{journal.Reset, journal.Step, journal.Fork, journal.Step, journal.Step}, storedKinds(t, config.Store)[1])
	state := start(t, config).get("/state?session_id=" + forked.text("session_id"))
	assert.Equal(t, []any{18.0, forked.at("episode_id")}, []any{state.at("total"), state.at("episode_id")}, "it is recovered like any session")
}

func TestAForkThatWouldNotBeTheSameEpisodeIsRefused(t *testing.T) {
	config := stored(t)
	r := start(t, config)
	ws := r.dial("/ws")
	ws.play(resetMessage, step("add", `{"n":1}`), `{"type":"reset","data":{"panic":true}}`)
	for _, body := range []string{"", "{}", `{"step":-1}`, `{"step":2}`, `{"step":0,"n":2}`} {
		assert.Equal(t, 422, r.request("POST /episodes/1/fork", body).status, body)
	}
	assert.Equal(t, 404, r.request("POST /episodes/9/fork", `{"step":0}`).status)
	assert.Contains(t, r.request("POST /episodes/2/fork", `{"step":0}`).at("detail"), "its reset was a fault")
	r.stop(ws)

	for why, change := range map[string]func(*envcore.Spec){
		"doesn't say Replayable": func(s *envcore.Spec) { s.Replayable = false },
		`this is version "2"`:    func(s *envcore.Spec) { s.Version = "2" },
		"doesn't serve lab":      func(s *envcore.Spec) { s.Name = "other" },
		"the observation was":    func(s *envcore.Spec) { s.Tools = envcore.Tools() },
	} {
		r = start(t, config, change)
		res := r.request("POST /episodes/1/fork", `{"step":1}`)
		assert.Equal(t, []any{409, "not_forkable"}, []any{res.status, res.at("reason")})
		assert.Contains(t, res.at("detail"), why)
		assert.EqualValues(t, 0, r.get("/sessions").at("active_sessions"))
		assert.Len(t, r.get("/episodes").at("episodes"), 2)
		r.stop()
	}

	config.MaxSessions = 1
	r = start(t, config)
	r.createSession()
	assert.Equal(t, 503, r.request("POST /episodes/1/fork", `{"step":1}`).status)
}

func TestADrainRefusesAStoredForkThatTheRestartCouldLose(t *testing.T) {
	r := start(t, stored(t), func(s *envcore.Spec) { s.Replayable = false })
	r.dial("/ws").ask(step("finish", "{}"))
	require.NoError(t, r.server.Drain(t.Context()))
	assert.Equal(t, 503, r.request("POST /episodes/1/fork", `{"step":0}`).status)
}

func FuzzListingQueries(f *testing.F) {
	for _, query := range []string{"limit=2&stride=1000000000", "before=9223372036854775807", "offset=1&env=%ff", "min_reward=1e999", "a=%zz", "%ff=1&%fe=2"} {
		f.Add(query)
	}
	lab := testenv.New(f)
	s, err := server.New(server.Config{Store: filepath.Join(f.TempDir(), "episodes.db")}, lab.Kind)
	require.NoError(f, err)
	f.Cleanup(func() { assert.NoError(f, s.Close()) })
	s.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/reset", nil))
	f.Fuzz(func(t *testing.T, query string) {
		for _, path := range []string{"/sessions", "/episodes", "/episodes/1"} {
			req, res := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
			req.URL.RawQuery = query
			s.ServeHTTP(res, req)
			assert.Contains(t, []int{200, 400, 422}, res.Code, res.Body.String())
		}
	})
}

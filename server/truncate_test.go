package server_test

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/rubric"
	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/server"
)

func TestATruncationIsPaidOnceAcrossRestartsAndForks(t *testing.T) {
	var judged atomic.Int64
	judge := func(s *envcore.Spec) { // its verdicts are 100, 200 and so on
		s.Rubric = rubric.Sum(rubric.Weight(7, rubric.Called("add")), rubric.Named("judge", rubric.EachStep(func(context.Context, *envcore.Transcript) (float64, error) {
			return 100 * float64(judged.Add(1)), nil
		})))
	}
	const truncate = `{"type":"truncate","seq":1,"data":{"reason":"max_tokens"}}`
	config := stored(t)
	r := start(t, config, judge)
	ws := r.dial("/ws")
	attach := "/ws?session_id=" + ws.play(resetMessage, step("add", `{"n":1}`), sessionMessage).text("data.session_id")
	r.stop(ws)

	r = start(t, config, judge)
	ws = r.dial(attach)
	assert.Equal(t, "VALIDATION_ERROR", ws.ask(`{"type":"truncate","data":{"raeson":"x"}}`).at("data.code"))
	ended := ws.ask(truncate)
	assert.Subset(t, ended.at("data"), object{
		"reward": 7.0, "done": true, "truncated": true,
		"metadata": object{"end_reason": "max_tokens", "reward_components": object{"judge": 0.0}},
	})
	assert.Equal(t, ended, ws.ask(truncate))
	for series, want := range map[string]float64{
		`gymd_steps_total{env="lab"}`: 0, `gymd_episodes_total{ending="truncated",env="lab"}`: 1, `gymd_episode_reward_sum{env="lab"}`: 108,
	} {
		assert.Equal(t, want, r.metric(series), series)
	}
	r.stop(ws)

	r = start(t, config, judge)
	ws = r.dial(attach)
	assert.Equal(t, ended, ws.ask(truncate))
	finished := r.dial("/ws?session_id=" + ws.ask(`{"type":"fork"}`).text("data.session_ids.0"))
	for _, ws := range []socket{ws, finished} {
		assert.Equal(t, "episode_done", ws.ask(`{"type":"truncate"}`).at("data.reason"))
		assert.Subset(t, ws.ask(`{"type":"trajectory"}`).at("data"), object{"total_reward": 108.0, "truncated": true, "end_reason": "max_tokens", "cut": false})
	}
	open := r.dial("/ws?session_id=" + r.request("POST /episodes/2/fork", `{"step":1}`).text("session_id"))
	assert.EqualValues(t, 7, open.ask(truncate).at("data.reward"), "a fork from the last step is before the truncation")
	r.stop(ws, finished, open)
	assert.Equal(t, [][]journal.Kind{
		{journal.Reset, journal.Step, journal.Truncate},
		{journal.Reset, journal.Step, journal.Truncate, journal.Fork},
		{journal.Reset, journal.Step, journal.Fork, journal.Truncate},
	}, storedKinds(t, config.Store))
}

func TestRequireResetRefusesAStepAfterASilentReconnect(t *testing.T) {
	lenient := start(t, server.Config{})
	assert.Equal(t, true, lenient.dial("/ws").ask(step("add", `{"n":1}`)).at("data.metadata.implicit_reset"))
	assert.Equal(t, 1.0, lenient.metric(`gymd_implicit_resets_total{env="lab"}`))

	strict := start(t, server.Config{RequireReset: true})
	overHTTP := strict.request("POST /step?session_id="+strict.createSession(), addOne)
	assert.Equal(t, []any{409, "no_reset"}, []any{overHTTP.status, overHTTP.at("reason")})
	told := callTool(t, strict.connect(strict.url+"/mcp", "", nil), "add", object{"n": 1})
	assert.True(t, told.IsError)
	assert.Contains(t, text(told), "no episode has been started")

	ws := strict.dial("/ws")
	for _, early := range []string{step("add", `{"n":1}`), `{"type":"truncate"}`} {
		assert.Equal(t, "no_reset", ws.ask(early).at("data.reason"))
		assert.Equal(t, "state", ws.ask(`{"type":"state"}`).at("type"))
	}
	assert.EqualValues(t, 1, ws.play(resetMessage, step("add", `{"n":1}`)).at("data.reward"))
}

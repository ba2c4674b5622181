package episodes_test

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/rubric"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/envs/catch"
	"github.com/gymd-dev/gymd/envs/math"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/store"
	"github.com/gymd-dev/gymd/internal/store/episodes"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

const (
	sessionID = "secret-session"
	add       = `{"tool_name":"add","arguments":{"n":2}}`
	roll      = `{"tool_name":"roll"}`
	finish    = `{"tool_name":"finish"}`
	crash     = `{"tool_name":"fail","arguments":{"how":"panic"}}`
)

// A recording is a store that is being written and read at once.
type recording struct {
	t      *testing.T
	store  *store.Store
	reader *store.Reader
	opts   engine.Options
}

func newRecording(t *testing.T) *recording {
	r, path := &recording{t: t}, filepath.Join(t.TempDir(), "episodes.db")
	var err error
	r.store, err = store.Open(path)
	require.NoError(t, err)
	r.reader, err = store.OpenReader(path)
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, r.reader.Close())
		assert.NoError(t, r.store.Close())
	})
	return r
}

func (r *recording) session(kind *envcore.Kind) *engine.Session {
	opts := r.opts
	opts.Logger = slog.New(slog.DiscardHandler)
	opts.Recorder = r.store.NewSession(store.SessionInfo{
		ID: sessionID, Env: kind.Name(), Version: kind.Spec().Version, Mode: opts.Mode.String(), MaxSteps: opts.MaxSteps,
	})
	s := engine.NewSession(kind, opts)
	r.t.Cleanup(func() { assert.NoError(r.t, s.Close()) })
	return s
}

func (r *recording) play(kind *envcore.Kind, options string, actions ...string) *engine.Session {
	s := r.session(kind)
	_, err := s.Do(r.t.Context(), engine.Request{Op: engine.OpReset, Data: []byte(options)})
	require.NoError(r.t, err)
	r.step(s, actions...)
	return s
}

func (r *recording) step(s *engine.Session, actions ...string) {
	for _, action := range actions {
		_, err := s.Do(r.t.Context(), engine.Request{Op: engine.OpStep, Data: []byte(action)})
		require.Equal(r.t, action == crash, err != nil, "%s: %v", action, err)
	}
}

func (r *recording) export(format episodes.Format) (text string, rows []map[string]json.RawMessage) {
	var out bytes.Buffer
	require.NoError(r.t, episodes.Export(r.t.Context(), &out, r.reader, store.Filter{}, format))
	for line := range bytes.Lines(out.Bytes()) {
		var row map[string]json.RawMessage
		require.NoError(r.t, json.Unmarshal(line, &row))
		rows = append(rows, row)
	}
	return out.String(), rows
}

func (r *recording) replay(kinds ...*envcore.Kind) (episodes.Tally, string) {
	var out strings.Builder
	tally, err := episodes.Replay(r.t.Context(), &out, r.reader, episodes.ReplayOptions{Kinds: kinds})
	require.NoError(r.t, err)
	return tally, out.String()
}

func TestExportMarksHowEpisodesEndedAndHasNoSessionID(t *testing.T) {
	r, lab := newRecording(t), testenv.New(t).Kind
	r.play(lab, `{"session_id":"`+sessionID+`","start":1}`, add, finish)
	r.play(lab, `{}`, add)
	r.play(lab, `{}`, add, crash)
	for _, format := range []episodes.Format{episodes.Raw, episodes.Chat} {
		text, rows := r.export(format)
		var endings []string
		for _, row := range rows {
			endings = append(endings, string(row["status"])+" "+string(row["total_reward"]))
		}
		assert.Equal(t, []string{`"finished" 2.5`, `"unfinished" 2.0`, `"fault" null`}, endings)
		assert.NotContains(t, text, sessionID)
		assert.Equal(t, format == episodes.Raw, strings.Contains(text, `"request":"{\"start\":1}"`))
		assert.Equal(t, format == episodes.Raw, strings.Contains(text, testenv.Secret), "a chat has only what the policy saw")
	}
}

func TestATruncationIsExportedShownAndReplayed(t *testing.T) {
	paying := func(final float64) *envcore.Kind {
		return testenv.New(t, func(spec *envcore.Spec) {
			spec.Rubric = rubric.Weight(final, rubric.Called("add"))
		}).Kind
	}
	r := newRecording(t)
	_, err := r.play(paying(10), `{}`, add).Do(t.Context(), engine.Request{Op: engine.OpTruncate})
	require.NoError(t, err)
	for _, format := range []episodes.Format{episodes.Raw, episodes.Chat} {
		text, _ := r.export(format)
		assert.Contains(t, text, `"status":"finished","steps":1,"total_reward":12.0,"truncated":true,"end_reason":"stopped"`)
		assert.Equal(t, format == episodes.Raw, strings.Contains(text, `"kind":"truncate"`))
	}
	var shown strings.Builder
	require.NoError(t, episodes.Show(t.Context(), &shown, r.reader, 1))
	assert.Regexp(t, `(?s)\n1 truncate .*reward +10\n$`, shown.String())

	tally, _ := r.replay(paying(10))
	assert.Equal(t, episodes.Tally{Same: 1}, tally)
	_, differences := r.replay(paying(3))
	assert.Contains(t, differences, "the reward was 10 and is now 3")
}

func TestChatHasThePromptAndEachCallWithItsResult(t *testing.T) {
	r := newRecording(t)
	r.play(math.Kind, `{"task":{"question":"1+1?","answer":"2"}}`, `{"tool_name":"guess"}`, `{"tool_name":"submit","arguments":"{\"answer\":2}"}`)
	r.play(catch.Kind, `{}`, `{"action_id":1}`)
	_, rows := r.export(episodes.Chat)
	assert.JSONEq(t, `[{"role":"user","content":"1+1?"},
		{"role":"assistant","content":"","tool_calls":[{"id":"call_1","type":"function","function":{"name":"guess","arguments":"{}"}}]},
		{"role":"tool","tool_call_id":"call_1","content":"there is no tool named \"guess\""},
		{"role":"assistant","content":"","tool_calls":[{"id":"call_2","type":"function","function":{"name":"submit","arguments":"{\"answer\":2}"}}]},
		{"role":"tool","tool_call_id":"call_2","content":"Submitted."}]`, string(rows[0]["messages"]))
	assert.Contains(t, string(rows[1]["messages"]), `[{"role":"user","content":"{`)
	assert.Contains(t, string(rows[1]["messages"]), `{"name":"act","arguments":"{\"action_id\":1}"}`)
}

func TestATerminalGetsNoControlCharacters(t *testing.T) {
	r := newRecording(t)
	r.play(testenv.New(t).Kind, `{"episode_id":"a\u001b[2J\nb"}`, "{\"tool_name\":\"é\u009b\u202e\"}")
	var list, show strings.Builder
	require.NoError(t, episodes.List(t.Context(), &list, r.reader, store.Filter{}, ""))
	require.NoError(t, episodes.Show(t.Context(), &show, r.reader, 1))
	assert.Contains(t, list.String(), `unfinished a\x1b[2J\nb`)
	assert.Contains(t, show.String(), `{"tool_name":"é\u009b\u202e"}`)
	assert.EqualError(t, episodes.Show(t.Context(), &show, r.reader, 2), "there is no episode 2")
}

func TestReplayUsesTheStoredSeedTaskLimitAndReseeding(t *testing.T) {
	r, lab := newRecording(t), testenv.New(t).Kind
	r.opts.MaxSteps = 3
	fork := r.session(lab)
	require.NoError(t, r.play(lab, `{}`, roll).Fork(t.Context(), []*engine.Session{fork}, []uint64{9}))
	r.step(fork, roll, roll)
	ownTasks, err := math.Kind.WithSplits(envcore.SplitOf("own", []envcore.Task{{Prompt: "1+1?", Answer: "2"}}))
	require.NoError(t, err)
	r.play(ownTasks, `{"split":"own"}`, `{"tool_name":"get_task"}`, `{"tool_name":"submit","arguments":{"answer":2}}`)
	r.play(lab, `{}`, crash)
	r.play(catch.Kind, `{}`)
	tally, report := r.replay(lab, math.Kind)
	assert.Equal(t, episodes.Tally{Same: 3, Faults: 1, UnknownEnv: 1}, tally)
	assert.Empty(t, report)
}

func TestReplayKnowsAnEpisodeThatProductionRestarted(t *testing.T) {
	r, lab := newRecording(t), testenv.New(t).Kind
	r.opts.Mode = envcore.Production
	r.step(r.session(lab), finish, roll, roll)
	tally, report := r.replay(lab)
	assert.Equal(t, episodes.Tally{Same: 2}, tally, report)
}

func TestReplayRunsPython(t *testing.T) {
	r, lab := newRecording(t), testenv.New(t).Kind
	r.play(lab, `{}`, `{"tool_name":"execute_code"}`)
	r.opts = engine.Options{CodeMode: true, Executor: testenv.Sandbox(t, sandbox.Config{})}
	r.play(lab, `{}`, `{"type":"code","code":"x = add(n=2)"}`, `{"type":"code","code":"print(x, roll())"}`)
	r.play(lab, `{}`, `{"tool_name":"execute_code","arguments":{"code":"print(roll())"}}`)
	tally, report := r.replay(lab)
	assert.Equal(t, episodes.Tally{Same: 3}, tally, report)
}

func TestReplayReportsTheFirstDifference(t *testing.T) {
	says := func(ending string) func(*envcore.Spec) {
		return func(s *envcore.Spec) {
			s.Tools = append(slices.Clip(s.Tools), envcore.Tool("say", "", func(any, context.Context, envcore.Empty) (string, error) {
				return strings.Repeat("é", 500) + ending, nil
			}))
		}
	}
	scores := func(value float64) func(*envcore.Spec) {
		return func(s *envcore.Spec) {
			s.Rubric = rubric.EachStep(func(context.Context, *envcore.Transcript) (float64, error) { return value, nil })
		}
	}
	r := newRecording(t)
	r.play(testenv.New(t, says("old"), scores(1)).Kind, `{}`, add, `{"tool_name":"say"}`, add)
	for want, changes := range map[string][]func(*envcore.Spec){
		`step 1: the reward was 3 and is now 4`:                                {says("old"), scores(2)},
		`step 2: the observation was \.\.\.é+old".* and is now \.\.\.é+new".*`: {says("new"), scores(1)},
		`step 1: done was false and is now true`:                               {says("old"), scores(1), func(s *envcore.Spec) { s.MaxSteps = 1 }},
	} {
		tally, report := r.replay(testenv.New(t, changes...).Kind)
		assert.Equal(t, episodes.Tally{Different: 1}, tally)
		assert.Regexp(t, `^episode 1 \(lab\), `+want+"\n$", report)
	}
}

func TestAnEpisodeWithNoResetIsMarkedAndSoAreItsForks(t *testing.T) {
	r, lab := newRecording(t), testenv.New(t).Kind
	r.play(lab, ``, add)
	parent, fork := r.session(lab), r.session(lab)
	r.step(parent, add)
	require.NoError(t, parent.Fork(t.Context(), []*engine.Session{fork}, nil))
	r.step(fork, add)

	_, rows := r.export(episodes.Raw)
	var marks []string
	for _, row := range rows {
		marks = append(marks, string(row["implicit_reset"]))
	}
	assert.Equal(t, []string{"false", "true", "true"}, marks)
	var list, shown strings.Builder
	require.NoError(t, episodes.List(t.Context(), &list, r.reader, store.Filter{}, ""))
	assert.Equal(t, 2, strings.Count(list.String(), " (no reset)\n"))
	require.NoError(t, episodes.Show(t.Context(), &shown, r.reader, 3))
	assert.Regexp(t, `reset +none`, shown.String())
}

package eval

import (
	"context"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/cmd/gymd/internal/agent"
	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/rubric"
	"github.com/gymd-dev/gymd/envs"
	"github.com/gymd-dev/gymd/envs/catch"
	mathenv "github.com/gymd-dev/gymd/envs/math"
	"github.com/gymd-dev/gymd/envs/shop"
	"github.com/gymd-dev/gymd/internal/check/remote"
	"github.com/gymd-dev/gymd/internal/engine/inproc"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/test/agenttest"
	"github.com/gymd-dev/gymd/internal/test/testenv"
	"github.com/gymd-dev/gymd/server"
)

type reply = agenttest.Reply

var calling = agenttest.Calling

func options(t testing.TB, n, k int) Options {
	return Options{
		Tasks: n, Samples: k, Concurrency: 4, PassThreshold: 1, Limits: agent.Limits{Rounds: 30, ToolCalls: 30},
		Path: filepath.Join(t.TempDir(), "results.jsonl"), Progress: func(_, _, _ int) {},
	}
}

func (o *Options) script(t *testing.T, api string, script agenttest.Script) *agenttest.Endpoint {
	endpoint := agenttest.Serve(t, script)
	model, err := agent.NewModel(agent.Config{Sampling: agent.Sampling{Model: "m", BaseURL: endpoint.URL, API: api}})
	require.NoError(t, err)
	t.Cleanup(model.Close)
	o.Model = model
	return endpoint
}

func local(kind *envcore.Kind) *Target { return Local(kind, inproc.Python{}, 0) }

func served(t *testing.T, kind *envcore.Kind, config server.Config) *Target {
	config.Logger = slog.New(slog.DiscardHandler)
	s, err := server.New(config, kind)
	require.NoError(t, err)
	web := httptest.NewServer(s)
	t.Cleanup(func() { assert.NoError(t, s.Close()); web.Close() })
	target, err := Remote(t.Context(), web.URL, config.Token, 0)
	require.NoError(t, err)
	return target
}

func mustRun(t testing.TB, target *Target, o Options) *Report {
	t.Helper()
	report, err := Run(t.Context(), target, o)
	require.NoError(t, err)
	return report
}

// quiz has the tasks "Say 0" to "Say n-1", whose answers are the numbers plus shift.
func quiz(t *testing.T, n, shift int) *envcore.Kind {
	kind, err := mathenv.Kind.WithSplits(envcore.Split{Name: "test", Len: n, Task: func(i int) envcore.Task {
		return envcore.Task{Prompt: fmt.Sprint("Say ", i), Answer: fmt.Sprint(i + shift)}
	}})
	require.NoError(t, err)
	return kind
}

func say(r agenttest.Request) reply {
	return calling("submit", `{"answer":`+strings.TrimPrefix(r.Prompt, "Say ")+`}`)
}

func TestAModelIsMeasured(t *testing.T) {
	for _, api := range []string{agent.Chat, agent.Responses} {
		for _, target := range []*Target{local(quiz(t, 4, 0)), served(t, quiz(t, 4, 0), server.Config{Token: "a-token-for-trainers"})} {
			o := options(t, 0, 2)
			var tries atomic.Int32
			o.script(t, api, func(r agenttest.Request) reply {
				if r.Prompt == "Say 0" || (r.Prompt == "Say 1" && tries.Add(1) == 1) {
					return calling("submit", `{"answer":99}`)
				}
				return say(r)
			})
			r := mustRun(t, target, o)
			assert.True(t, r.Complete)
			assert.Equal(t, 0.625, r.Reward.Mean)
			assert.Equal(t, []float64{0.625, 0.75}, []float64{r.Pass[0].Mean, r.Pass[1].Mean})
			assert.Equal(t, map[string]float64{"correct": 0.625}, r.Parts)
			assert.Equal(t, []End{{byEnvironment, "submitted", 8, 0.625}}, r.Ends)
			assert.Equal(t, agent.Usage{Input: 800, Output: 80, Reasoning: 24}, r.Tokens)
			assert.Empty(t, r.Warnings)
			assert.Regexp(t, `pass@2 +0.750 +0.301 to 0.954 +4`, r.String())
		}
	}
}

func TestFiguresDependOnNeitherConcurrencyNorTransport(t *testing.T) {
	for _, kind := range []*envcore.Kind{shop.Kind, catch.Kind, mathenv.Kind} {
		var tables []string
		for concurrency, target := range map[int]*Target{1: local(kind), 7: local(kind), 3: served(t, kind, server.Config{MaxSessions: 2})} {
			o := options(t, 6, 2)
			o.Concurrency = concurrency
			r := mustRun(t, target, o)
			require.True(t, r.Complete, r)
			tables = append(tables, r.String())
		}
		assert.Len(t, slices.Compact(tables), 1)
	}
}

func TestTheRandomPolicyPlaysEveryBundledEnvironment(t *testing.T) {
	for _, kind := range envs.All() {
		if !kind.Spec().RunsCode && kind.Name() != "terminal" {
			r := mustRun(t, local(kind), options(t, 2, 1))
			assert.True(t, r.Complete, r)
		}
	}
	r := mustRun(t, local(catch.Kind), options(t, 150, 1))
	assert.True(t, r.Reward.Interval[0] < -0.6 && -0.6 < r.Reward.Interval[1], "one column in five is caught:\n%v", r)
}

// lab pays n for add and 0.5 for finish. Its rubric adds 10 at the end, and takes 0.5 for each failed call.
func lab(t *testing.T) *envcore.Kind {
	return testenv.New(t, func(spec *envcore.Spec) {
		spec.Rubric = rubric.Sum(
			rubric.Named("end", rubric.Final(func(context.Context, *envcore.Transcript) (float64, error) { return 10, nil })),
			rubric.Weight(-0.5, rubric.Named("failed", rubric.FailedCall())),
		)
	}).Kind
}

func TestWhatThePolicyCausesIsScoredWithTheFinalReward(t *testing.T) {
	add := calling("add", `{"n":1}`)
	for _, c := range []struct {
		replies []reply
		want    End
	}{
		{[]reply{add, calling("finish", "")}, End{byEnvironment, "finished", 1, 11.5}},
		{[]reply{add, {Text: "That will do."}}, End{byPolicy, agent.StopAnswered, 1, 11}},
		{[]reply{{Text: "No."}}, End{byPolicy, agent.StopAnswered, 1, 10}},
		{[]reply{calling("add", `{"n":`), {}}, End{byPolicy, agent.StopAnswered, 1, 9.5}},
		{[]reply{calling("add", `{"n":1,"n":2}`), calling("a b\x00", `7`), calling("", ""), {}}, End{byPolicy, agent.StopAnswered, 1, 8.5}},
		{[]reply{calling("add", `{"n":`+strings.Repeat("[", 300)+strings.Repeat("]", 300)+`}`), {}}, End{byPolicy, agent.StopAnswered, 1, 9.5}},
		{[]reply{add}, End{byPolicy, agent.StopMaxRounds, 1, 40}},
		{[]reply{{Calls: slices.Repeat(add.Calls, 31)}}, End{byPolicy, agent.StopMaxToolCalls, 1, 40}},
		{[]reply{add, {CutOff: true}}, End{byPolicy, agent.StopMaxTokens, 1, 11}},
		{[]reply{add, {Status: 400, Text: "maximum context length"}}, End{byPolicy, agent.StopContextFull, 1, 11}},
	} {
		o := options(t, 1, 1)
		o.script(t, agent.Chat, agenttest.Replies(c.replies...))
		r := mustRun(t, local(lab(t)), o)
		assert.Equal(t, []End{c.want}, r.Ends)
		assert.Equal(t, 10.0, r.Parts["end"])
	}
}

func TestAServerTruncatesAnEpisodeThatThePolicyLeft(t *testing.T) {
	o := options(t, 1, 1)
	o.script(t, agent.Chat, agenttest.Replies(calling("add", `{"n":2}`), calling("add", `{`), reply{}))
	r := mustRun(t, served(t, lab(t), server.Config{}), o)
	assert.Equal(t, []End{{byPolicy, agent.StopAnswered, 1, 11.5}}, r.Ends)
	assert.Equal(t, map[string]float64{"end": 10, "failed": 1}, r.Parts)
	assert.Empty(t, r.Warnings)
}

func TestGivingUpThatPaysIsPointedOut(t *testing.T) {
	o := options(t, 10, 1)
	o.Concurrency = 1
	var episodes atomic.Int32
	o.script(t, agent.Chat, func(r agenttest.Request) reply {
		if r.Round == 0 && episodes.Add(1)%2 == 0 {
			return reply{}
		} else if r.Round == 0 {
			return calling("fail", `{"how":"badly"}`)
		}
		return calling("finish", `{}`)
	})
	assert.Contains(t, mustRun(t, local(testenv.New(t).Kind), o).String(), "giving up can raise the mean")
}

func TestTheModelSeesNoRewardOrMetadata(t *testing.T) {
	for _, c := range []struct {
		kind    *envcore.Kind
		replies []reply
	}{
		{lab(t), []reply{calling("add", `{"n":1}`), calling("fail", `{"how":"fault"}`)}},
		{quiz(t, 1, 987654), []reply{calling("get_task", ""), {}}},
		{catch.Kind, []reply{calling("observe", ""), calling("act", `{"action_id":1}`)}},
	} {
		o := options(t, 1, 1)
		endpoint := o.script(t, agent.Responses, agenttest.Replies(c.replies...))
		mustRun(t, local(c.kind), o)
		require.Greater(t, len(endpoint.Requests()), 1)
		for _, r := range endpoint.Requests() {
			seen := fmt.Sprint(r.System, r.Prompt, r.Outputs)
			assert.NotRegexp(t, fmt.Sprint("reward|seed|metadata|task_index|987654|", testenv.Secret, "|", draw(1, seedLimit, 0, "seed")[0]), seen)
		}
	}
}

type lever struct{}

type pull struct {
	Type string `json:"type" validate:"oneof=left right"`
}

type sight struct {
	Hint string `json:"hint"`
}

func (*lever) Reset(context.Context, envcore.ResetOptions) (envcore.Result[sight], error) {
	return envcore.Result[sight]{Observation: sight{Hint: "right"}}, nil
}

func (*lever) Step(_ context.Context, a pull) (envcore.Result[sight], error) {
	return envcore.Result[sight]{Reward: new(float64(len(a.Type))), Done: true}, nil
}

func (*lever) State() envcore.Empty { return envcore.Empty{} }

// An action with a field named type can't be told from a tool call, so this takes none.
func TestAnEnvironmentThatTakesNoToolCallsIsPlayedThroughObserveAndAct(t *testing.T) {
	o := options(t, 1, 1)
	endpoint := o.script(t, agent.Chat, agenttest.Replies(
		calling("observe", ""), calling("act", `{"type":"up"}`), calling("act", `{`), calling("jump", ""), calling("act", `{"type":"right"}`)))
	r := mustRun(t, local(envcore.MustDefine(envcore.Zero[lever], envcore.Spec{Name: "lever"})), o)
	assert.Equal(t, []End{{byEnvironment, "terminated", 1, 5}}, r.Ends)
	last := endpoint.Requests()[4]
	assert.Equal(t, `{"hint":"right"}`, last.Prompt)
	assert.Regexp(t, `^{"observation":{"hint":"right"},"done":false} .*invalid_args.*left.*invalid_args.*tool_not_found`, strings.Join(last.Outputs, " "))
}

type word struct {
	Word string `json:"word"`
}

type speaker struct{ lever }

func (*speaker) Step(context.Context, word) (envcore.Result[sight], error) {
	return envcore.Result[sight]{Done: true}, nil
}

func TestAMoveEarnsWhatATrainersWouldAndABadOneIsScored(t *testing.T) {
	kind := envcore.MustDefine(envcore.Zero[speaker], envcore.Spec{Name: "speaker", Rubric: rubric.Sum(
		rubric.Regex(rubric.Argument("", "word"), regexp.MustCompile("right")),
		rubric.Weight(-0.25, rubric.FailedCall()),
	)})
	for _, target := range []*Target{local(kind), served(t, kind, server.Config{})} {
		o := options(t, 1, 1)
		o.script(t, agent.Chat, agenttest.Replies(calling("act", `{"wort":"x"}`), calling("act", `{`), calling("act", `{"word":"right"}`)))
		assert.Equal(t, 0.5, mustRun(t, target, o).Reward.Mean)
	}
}

func TestFaultsAreCountedApartAndTriedAgain(t *testing.T) {
	target, o := local(lab(t)), options(t, 6, 1)
	o.Concurrency = 1
	var episodes atomic.Int32
	endpoint := o.script(t, agent.Chat, func(agenttest.Request) reply {
		switch episodes.Add(1) {
		case 2:
			return calling("fail", `{"how":"nan_reward"}`)
		case 3, 4:
			return reply{Status: 429}
		}
		return calling("finish", "")
	})
	r := mustRun(t, target, o)
	assert.Equal(t, Counts{Planned: 6, Scored: 3, Faults: 3}, r.Episodes)
	assert.Equal(t, 10.5, r.Reward.Mean)
	require.Len(t, r.Faults, 2)
	assert.Equal(t, Fault{"model", "HTTP 429 Too Many Requests", 2}, r.Faults[0])
	assert.Equal(t, "environment", r.Faults[1].Source)
	assert.Equal(t, []int64{300, 100}, []int64{r.Tokens.Input, r.WastedTokens.Input})
	assert.Contains(t, r.String(), "leave out 3 of 6")

	r = mustRun(t, target, o)
	assert.Equal(t, Counts{Planned: 6, Scored: 6, Resumed: 3, Retried: 3}, r.Episodes)
	assert.Empty(t, r.Faults)
	assert.Len(t, endpoint.Requests(), 9)
}

func TestARunStopsWhenTheFaultsDont(t *testing.T) {
	o := options(t, 500, 1)
	o.script(t, agent.Chat, agenttest.Replies(reply{Status: 401}))
	r := mustRun(t, local(catch.Kind), o)
	assert.Nil(t, r.Reward)
	assert.Greater(t, r.Episodes.NotRun, 400)
	assert.Regexp(t, `(?s)10 faults in a row.*check GYMD_API_KEY`, r.String())
}

func TestAnInterruptedRunKeepsWhatWasFinished(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	ctx, interrupt := context.WithCancel(t.Context())
	target, o := local(quiz(t, 5, 0)), options(t, 5, 1)
	o.Concurrency, o.Path = 1, ""
	var episodes atomic.Int32
	o.script(t, agent.Chat, func(r agenttest.Request) reply {
		if episodes.Add(1) == 3 {
			interrupt()
			<-r.Gone
		}
		return say(r)
	})
	r, err := Run(ctx, target, o)
	require.NoError(t, err)
	assert.Equal(t, Counts{Planned: 5, Scored: 2, NotRun: 3}, r.Episodes)
	assert.Equal(t, "interrupted", r.Stopped)

	assert.Empty(t, mustRun(t, target, o).File)
	left, _ := os.ReadDir(os.TempDir())
	assert.Len(t, left, 1, "a complete run leaves no temporary file")

	o.Path = r.File
	assert.Equal(t, Counts{Planned: 5, Scored: 5, Resumed: 2}, mustRun(t, target, o).Episodes)
}

func TestBadOptionsStopTheStart(t *testing.T) {
	for want, change := range map[string]func(*Options){
		`"test" has 3 tasks`:     func(o *Options) { o.Tasks = 4 },
		`no split "dev"`:         func(o *Options) { o.Split = "dev" },
		"at least 1":             func(o *Options) { o.Samples = 0 },
		"--max-rounds":           func(o *Options) { o.Limits.Rounds = 0 },
		"at most 1000000":        func(o *Options) { o.Samples = 1 << 62 },
		"must not have seed":     func(o *Options) { o.Reset = map[string]any{"seed": 1} },
		`has no option "oponen"`: func(o *Options) { o.Reset = map[string]any{"oponen": "random"} },
	} {
		o := options(t, 3, 1)
		change(&o)
		_, err := Run(t.Context(), local(quiz(t, 3, 0)), o)
		assert.ErrorContains(t, err, want)
		assert.NoFileExists(t, o.Path)
	}
}

func TestAChatReachesTheModelWithItsRoles(t *testing.T) {
	kind, err := mathenv.Kind.WithSplits(envcore.SplitOf("test", []envcore.Task{{Prompt: "Box it.\n\nSay 1\n\n1\n\nSay 2", Answer: "2", Messages: []envcore.Message{
		{Role: "system", Content: "Box it."}, {Role: "user", Content: "Say 1"}, {Role: "assistant", Content: "1"}, {Role: "user", Content: "Say 2"},
	}}}))
	require.NoError(t, err)
	for _, api := range []string{agent.Chat, agent.Responses} {
		for _, target := range []*Target{local(kind), served(t, kind, server.Config{})} {
			o := options(t, 1, 1)
			o.System = "Use the tools."
			o.script(t, api, func(r agenttest.Request) reply {
				assert.Equal(t, "Box it.\n\nUse the tools.", r.System)
				assert.Equal(t, []string{"user: Say 1", "assistant: 1", "user: Say 2"}, r.Turns)
				assert.Equal(t, 1, strings.Count(r.Body, "Box it."))
				return say(r)
			})
			assert.Equal(t, 1.0, mustRun(t, target, o).Reward.Mean)
		}
	}
}

func TestAServerStoresOnlyTheEpisodesThatArePlayed(t *testing.T) {
	for _, kind := range []*envcore.Kind{quiz(t, 4, 0), catch.Kind} {
		target, o := served(t, kind, server.Config{Store: filepath.Join(t.TempDir(), "episodes.db")}), options(t, 3, 2)
		for _, run := range []string{"new", "resumed"} {
			require.True(t, mustRun(t, target, o).Complete)
			var episodes []any
			data, err := (remote.Server{URL: target.url}).Fetch(t.Context(), "GET", "/episodes", "")
			require.NoError(t, err)
			require.True(t, decodes(jsonx.Member(data, "episodes"), &episodes), string(data))
			assert.Len(t, episodes, 6, run)
		}
	}
}

func TestImagesThatTheModelMissedArePointedOut(t *testing.T) {
	settings := Settings{Tasks: 1, Samples: 1}
	tally := newTally(settings)
	trace := []agent.Round{{Calls: []agent.Call{{Output: "[image not shown: image/png, 9 bytes]"}}}}
	require.NoError(t, tally.add(record{Score: &score{Steps: 1, Rewarded: true}, Result: agent.Result{Trace: trace}}))
	assert.Equal(t, []string{"In 1 of 1 episodes a tool returned an image that the model was not shown."}, summarize(settings, tally, 1).Warnings)
}

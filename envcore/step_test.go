package envcore_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"log/slog"
	"math"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	_ = flag.Set("rapid.seed", "1") // the command line may override it
	goleak.VerifyTestMain(m)
}

type object = map[string]any

func asError(t require.TestingT, err error) *envcore.Error {
	var e *envcore.Error
	require.ErrorAs(t, err, &e)
	return e
}

func TestPolicyFailuresAreScoredObservations(t *testing.T) {
	for name, c := range map[string]struct {
		tool      string
		arguments any
		errorType string
		message   string
		reward    *float64
	}{
		"unknown tool":       {"nope", nil, "tool_not_found", `"nope"`, nil},
		"reserved name":      {"Reset", nil, "tool_not_found", `"Reset"`, nil},
		"missing argument":   {"add", nil, "invalid_args", "n: this field is required", nil},
		"null argument":      {"add", object{"n": nil}, "invalid_args", "n: must be an integer", nil},
		"fraction":           {"add", object{"n": 3.5}, "invalid_args", "n: must be an integer, not 3.5", nil},
		"out of bounds":      {"add", object{"n": 10}, "invalid_args", "n: must be at most 9", nil},
		"unknown argument":   {"add", object{"n": 1, "m": 1}, "invalid_args", "m: unknown field", nil},
		"broken JSON string": {"add", `{"n":`, "invalid_args", "arguments", nil},
		"Invalid":            {"fail", object{"how": "invalid"}, "invalid_args", "how: is not to my taste", new(-1.0)},
		"own time limit":     {"fail", object{"how": "timeout"}, "timeout", "query", new(-1.0)},
		"misleading words":   {"fail", object{"how": "timeout: tool not found"}, "execution_error", "timeout: tool not found", new(-1.0)},
	} {
		t.Run(name, func(t *testing.T) {
			env := envtest.New(t, testenv.New(t).Kind)
			res := env.Call(c.tool, c.arguments)
			require.NotNil(t, res.Observation.Error)
			assert.Equal(t, c.errorType, res.Observation.Error.Type)
			assert.Contains(t, res.Observation.Error.Message, c.message)
			assert.Nil(t, res.Observation.Result)
			assert.Equal(t, c.reward, res.Reward)
			assert.False(t, res.Done)
			assert.EqualValues(t, 1, env.State()["step_count"])
		})
	}
}

func TestFaultsEndTheEpisodeAndRetireTheInstance(t *testing.T) {
	for how, reason := range map[string]string{
		"fault": "environment", "joined_fault": "environment", "panic": "panic", "goexit": "panic",
		"nan_reward": "bad_reward", "infinite_reward": "bad_reward", "stale_context": "bad_reward",
		"nan_metadata": "encoding", "nan_result": "encoding",
	} {
		t.Run(how, func(t *testing.T) {
			lab := testenv.New(t)
			env := envtest.New(t, lab.Kind)
			env.Reset(nil)
			_, err := env.TryCall("fail", object{"how": how})
			e := asError(t, err)
			assert.Equal(t, envcore.CodeExecution, e.Code)
			assert.Equal(t, reason, e.Reason)
			assert.True(t, e.Fault)
			<-lab.Closed

			_, err = env.TryCall("add", object{"n": 1})
			assert.Equal(t, "episode_done", asError(t, err).Reason)
			env.Reset(nil)
			assert.Equal(t, "1", env.Call("add", object{"n": 1}).Observation.Result.Text())
			assert.EqualValues(t, 2, lab.Made.Load())
		})
	}
}

func TestWrongShapesAreRefusedAndNotCounted(t *testing.T) {
	env := envtest.New(t, testenv.New(t).Kind)
	env.Call("add", object{"n": 2})
	for action, message := range map[string]string{
		`{}`:                                 "tool_name: this field is required",
		`[]`:                                 "must be an object",
		`{"type":"dance"}`:                   `type: must be "call_tool" or "list_tools"`,
		`{"tool_name":3}`:                    "tool_name: must be a string",
		`{"tool_name":"add","arguments":[]}`: "arguments: must be an object",
		`{"tool_name":"add","args":{}}`:      "args: unknown field",
	} {
		_, err := env.TryStep(json.RawMessage(action))
		e := asError(t, err)
		assert.Equal(t, envcore.CodeValidation, e.Code, action)
		assert.Contains(t, e.Message, message)
		assert.NotEmpty(t, e.Fields)
	}
	assert.Subset(t, env.State(), object{"step_count": 1.0, "total": 2.0})
}

func TestArgumentsConvertWhereNothingIsLost(t *testing.T) {
	env := envtest.New(t, testenv.New(t).Kind)
	for _, arguments := range []string{`{"n":"3"}`, `{"n":3.0}`, `{"n":3e0}`, `"{\"n\":3}"`} {
		res := env.Step(json.RawMessage(`{"tool_name":"add","metadata":{"a":1},"arguments":` + arguments + `}`))
		assert.Equal(t, new(3.0), res.Reward, arguments)
	}
	for _, arguments := range []string{`null`, `""`, `"{}"`} {
		assert.Equal(t, "12", env.Call("peek", json.RawMessage(arguments)).Observation.Result.Text())
	}
}

func TestEndingAndLimits(t *testing.T) {
	env := envtest.New(t, testenv.New(t, func(s *envcore.Spec) { s.MaxSteps = 2 }).Kind)
	env.Call("nope", nil)
	assert.NotEmpty(t, env.ListTools(), "a listing is not a step")
	last := env.Call("add", object{"n": 4})
	assert.True(t, last.Done && last.Truncated)
	assert.Equal(t, "max_steps", last.EndReason)
	assert.Equal(t, new(4.0), last.Reward)

	_, err := env.TryCall("add", object{"n": 1})
	assert.Equal(t, &envcore.Error{Code: envcore.CodeExecution, Reason: "episode_done", Message: "the episode is over: reset to start another"}, err)
	assert.NotEmpty(t, env.ListTools())

	env.Reset(nil)
	env.Call("peek", nil)
	last = env.Call("finish", nil)
	assert.True(t, last.Done)
	assert.False(t, last.Truncated, "an ending on the last allowed step is a real one")
	assert.Equal(t, "finished", last.EndReason)
}

func TestProductionRestartsAndSaysSo(t *testing.T) {
	env := envtest.New(t, testenv.New(t, func(s *envcore.Spec) { s.MaxSteps = 1 }).Kind, envtest.InMode(envcore.Production))
	assert.False(t, env.Call("add", object{"n": 5}).Done, "production has no step limit")
	ended := env.Call("finish", nil).Observation.Result
	assert.Equal(t, object{"gymd/episode_ended": true}, ended.Meta)
	assert.Contains(t, ended.Text(), "The episode has ended")

	started := env.Call("add", object{"n": 1}).Observation.Result
	assert.Equal(t, object{"gymd/episode_started": true}, started.Meta)
	assert.JSONEq(t, `{"result":1}`, string(started.StructuredContent))

	_, err := env.TryCall("fail", object{"how": "panic"})
	require.Error(t, err)
	assert.Contains(t, env.Call("nope", nil).Observation.Error.Message, "started a new one")
}

func TestResetOptions(t *testing.T) {
	env := envtest.New(t, testenv.New(t).Kind)
	res := env.Reset(object{"seed": uint64(math.MaxUint64), "episode_id": "e1", "start": "4", "prompt": "x", "id": 7})
	assert.Equal(t, json.Number("18446744073709551615"), res.Metadata["seed"])
	assert.Equal(t, []any{"id", "prompt"}, res.Metadata["ignored_options"])
	assert.Subset(t, env.State(), object{"episode_id": "e1", "total": 4.0})

	for _, bad := range []string{`{"seed":-1}`, `{"seed":1.5}`, `{"seed":18446744073709551616}`, `{"start":-1}`, `{"episode_id":5}`, `{"task_index":3}`} {
		_, err := env.TryReset(json.RawMessage(bad))
		assert.Equal(t, envcore.CodeValidation, asError(t, err).Code, bad)
	}
	assert.Subset(t, env.State(), object{"episode_id": "e1", "total": 4.0})
}

func TestADrawnSeedIsReportedAndRepeatsTheEpisode(t *testing.T) {
	env := envtest.New(t, testenv.New(t).Kind)
	first := env.Call("roll", nil) // starts a default episode
	require.Less(t, first.Metadata["seed"], float64(1<<53))
	env.Reset(object{"seed": first.Metadata["seed"]})
	assert.Equal(t, first.Observation, env.Call("roll", nil).Observation)
	env.Reset(nil)
	assert.NotEqual(t, first.Observation, env.Call("roll", nil).Observation)
}

func TestRefusedRequestsLeaveNoTrace(t *testing.T) {
	kind := testenv.New(t).Kind
	plain, pestered := envtest.New(t, kind), envtest.New(t, kind)
	rapid.Check(t, func(t *rapid.T) {
		options := object{"seed": rapid.Uint64().Draw(t, "seed")}
		require.Equal(t, plain.Reset(options), pestered.Reset(options))
		for _, noise := range rapid.SliceOf(rapid.IntRange(0, 3)).Draw(t, "noise") {
			switch noise {
			case 0:
				_, err := pestered.TryReset(object{"seed": 1, "start": -1})
				require.Error(t, err)
			case 1:
				_, err := pestered.TryStep(object{"tool": "roll"})
				require.Error(t, err)
			case 2:
				pestered.ListTools()
				pestered.State()
			}
			require.Equal(t, plain.Call("roll", nil), pestered.Call("roll", nil))
		}
	})
}

func call(ctx context.Context, s *engine.Session, tool, arguments string) (engine.Outcome, error) {
	return s.Do(ctx, engine.Request{Op: engine.OpCallTool, Tool: tool, Data: []byte(arguments)})
}

func TestTheDeadlineIsAFaultWhetherOrNotTheToolObeysIt(t *testing.T) {
	for _, tool := range []string{"hang", "wait"} {
		synctest.Test(t, func(t *testing.T) {
			lab := testenv.New(t)
			s := engine.NewSession(lab.Kind, engine.Options{StepTimeout: time.Minute})
			defer s.Close()
			start := time.Now()
			_, err := call(t.Context(), s, tool, "")
			assert.Equal(t, time.Minute, time.Since(start))
			assert.Equal(t, "timeout", asError(t, err).Reason)
			assert.True(t, asError(t, err).Fault)

			_, err = s.Do(t.Context(), engine.Request{Op: engine.OpReset})
			require.NoError(t, err)
			if tool == "hang" {
				lab.Unblock <- struct{}{}
			}
			<-lab.Closed
			out, err := call(t.Context(), s, "peek", "")
			require.NoError(t, err)
			assert.Contains(t, string(out.AppendJSON(nil)), `"data":0,"is_error":false},"metadata":{}},"reward":null`,
				"the late tool's change and reward must not reach the new episode")
		})
	}
}

func TestClosingAnswersARunningRequest(t *testing.T) {
	lab := testenv.New(t)
	s := engine.NewSession(lab.Kind, engine.Options{})
	go func() {
		<-lab.Blocked
		assert.NoError(t, s.Close())
	}()
	_, err := call(t.Context(), s, "wait", "")
	assert.Equal(t, envcore.CodeSession, asError(t, err).Code)
	<-lab.Closed
	_, err = call(t.Context(), s, "peek", "")
	assert.Equal(t, envcore.CodeSession, asError(t, err).Code)
}

func TestConcurrentRequestsTakeTurns(t *testing.T) {
	s := engine.NewSession(testenv.New(t).Kind, engine.Options{})
	defer s.Close()
	var wg sync.WaitGroup
	for range 50 {
		wg.Go(func() {
			_, err := call(t.Context(), s, "add", `{"n":1}`)
			assert.NoError(t, err)
		})
	}
	wg.Wait()
	out, err := s.Do(t.Context(), engine.Request{Op: engine.OpState})
	require.NoError(t, err)
	assert.Contains(t, string(out.AppendJSON(nil)), `"step_count":50,"total":50`)
}

func TestAFailedFactoryIsTriedAgain(t *testing.T) {
	lab := testenv.New(t)
	env := envtest.New(t, lab.Kind)
	lab.FactoryFails.Store(true)
	_, err := env.TryReset(nil)
	assert.Equal(t, envcore.CodeFactory, asError(t, err).Code)
	require.ErrorContains(t, errors.Unwrap(err), "no database")
	lab.FactoryFails.Store(false)
	assert.False(t, env.Reset(nil).Done)
}

func FuzzStep(f *testing.F) {
	f.Add([]byte(`{"type":"call_tool","tool_name":"add","arguments":"{\"n\":\"3\"}"}`), []byte(`{"seed":1e3,"start":2}`))
	f.Add([]byte(`{"type":"list_tools"}`), []byte(`null`))
	kind := testenv.New(f, func(s *envcore.Spec) { s.Tools = s.Tools[:3] }).Kind
	f.Fuzz(func(t *testing.T, action, options []byte) {
		s := engine.NewSession(kind, engine.Options{})
		defer s.Close()
		for _, req := range []engine.Request{{Op: engine.OpStep, Data: action}, {Op: engine.OpReset, Data: options}} {
			out, err := s.Do(t.Context(), req)
			if err == nil {
				require.True(t, json.Valid(out.AppendJSON(nil)))
			} else if e := asError(t, err); e.Fault {
				require.Contains(t, e.Message, testenv.Secret, "only the panic option may cause a fault")
			}
		}
	})
}

func TestANewInstanceWaitsForItsPlaceUnderTheCap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		kind := testenv.New(t, func(s *envcore.Spec) { s.MaxSessions = 1 }).Kind
		old := engine.NewSession(kind, engine.Options{})
		_, err := call(t.Context(), old, "peek", "")
		require.NoError(t, err)
		time.AfterFunc(time.Second, func() { assert.NoError(t, old.Close()) })
		start := time.Now()
		envtest.New(t, kind).Reset(nil)
		assert.Equal(t, time.Second, time.Since(start))
	})
}

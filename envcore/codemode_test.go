package envcore_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

func inCodeMode(t *testing.T, kind *envcore.Kind, opts ...envtest.Option) *envtest.Env[object] {
	return envtest.New(t, kind, append(opts, envtest.InCodeMode(), envtest.WithExecutor(testenv.Sandbox(t, sandbox.Config{})))...)
}

func TestCodeCallsToolsThroughTheStepPath(t *testing.T) {
	env := inCodeMode(t, testenv.New(t).Kind)
	env.Reset(nil)
	res := env.Code(`
add(1)
try:
    add(n=10)
except ToolError as e:
    print(e.error_type, e)
result = {"total": add(n="2"), "tools": len(list_tools())}`)
	assert.Equal(t, envcore.CodeObservation{Stdout: "invalid_args add: n: must be at most 9\n"}, res.Observation)
	assert.Equal(t, new(3.0), res.Reward)
	metadata, err := json.Marshal(res.Metadata)
	require.NoError(t, err)
	assert.JSONEq(t, `{"result":{"total":3,"tools":8},"tool_calls":[
		{"tool_name":"add","arguments":{"n":1},"result":1,"reward":1,"metadata":{"answer":"canary-7f3a91"}},
		{"tool_name":"add","arguments":{"n":10},"error":{"error_type":"invalid_args","message":"n: must be at most 9"}},
		{"tool_name":"add","arguments":{"n":"2"},"result":3,"reward":2,"metadata":{"answer":"canary-7f3a91"}}]}`, string(metadata))
	assert.EqualValues(t, 3, env.State()["step_count"])

	res = env.Code("results = 'the result'")
	assert.Equal(t, object{"tool_calls": []any{}}, res.Metadata, "an old result doesn't come back")
	assert.Nil(t, res.Reward)
	assert.EqualValues(t, 4, env.State()["step_count"], "code that calls nothing is one step")

	res = env.Code("add(4)\nadd(1, 2)")
	assert.Equal(t, new(4.0), res.Reward, "calls before an exception count")
	assert.Equal(t, "TypeError: add() takes 1 arguments but 2 were given", res.Metadata["error"])
	assert.NotContains(t, res.Observation.Stderr, "gymd")

	env.Reset(nil)
	assert.Contains(t, env.Code("result").Metadata["error"], "NameError")
}

func TestCodeEarnsWhatTheSameCallsEarnDirectly(t *testing.T) {
	penalty := envcore.NewTransform(func(ctx context.Context, _ *envcore.Result[envcore.CallToolObservation]) error {
		envcore.Reward(ctx, -0.25)
		return nil
	})
	kind := testenv.New(t, func(s *envcore.Spec) { s.MaxSteps, s.Transforms = 3, []envcore.Transform{penalty} }).Kind
	box := testenv.Sandbox(t, sandbox.Config{})
	const code = "for _ in range(9):\n    add(2)"
	for _, actions := range [][]any{
		{envcore.CodeAction{Code: code}},
		{envcore.CallToolAction{ToolName: "execute_code", Arguments: object{"code": code}}},
		{object{"tool_name": "add", "arguments": object{"n": 2}}, envcore.CodeAction{Code: "add(2)"}, envcore.CodeAction{Code: code}},
	} {
		s := engine.NewSession(kind, engine.Options{CodeMode: true, Executor: box})
		s.Record()
		for _, action := range actions {
			data, err := json.Marshal(action)
			require.NoError(t, err)
			_, err = s.Do(t.Context(), engine.Request{Op: engine.OpStep, Data: data})
			require.NoError(t, err)
		}
		out, err := s.Do(t.Context(), engine.Request{Op: engine.OpTrajectory})
		require.NoError(t, err)
		trajectory := string(out.AppendJSON(nil))
		assert.Contains(t, trajectory, `"total_reward":5.25,"done":true,"truncated":true,"end_reason":"max_steps","fault":false,"cut":false`)
		assert.Contains(t, trajectory, "ToolError: add: the episode is over")
		require.NoError(t, s.Close())
	}
}

func TestCodeCannotCatchAFault(t *testing.T) {
	env := inCodeMode(t, testenv.New(t).Kind)
	for _, how := range []string{"panic", "fault", "nan_reward"} {
		env.Reset(nil)
		_, err := env.TryStep(envcore.CodeAction{Code: "try:\n    fail('" + how + "')\nexcept BaseException:\n    add(9)"})
		assert.True(t, asError(t, err).Fault)
	}
}

func TestAnEndlessLoopOfCallsTruncatesTheEpisode(t *testing.T) {
	testenv.Heavy(t)
	res := inCodeMode(t, testenv.New(t).Kind).Code("while True: add(1)")
	assert.Equal(t, new(10000.0), res.Reward)
	assert.True(t, res.Truncated)
	assert.Subset(t, res.Metadata, object{"end_reason": "max_tool_calls", "tool_calls_cut": true})
}

func TestCodeCannotLoopOnThePythonToolUntilTheDeadline(t *testing.T) {
	testenv.Heavy(t)
	box := testenv.Sandbox(t, sandbox.Config{Timeout: 200 * time.Millisecond})
	env := envtest.New(t, mustDefine(t, envcore.Spec{Tools: envcore.Tools(envcore.PythonTool())}), envtest.InCodeMode(), envtest.WithExecutor(box))
	res := env.Code("result = [python('while True: pass')[:23] for _ in range(500)][:2]")
	assert.Equal(t, []any{"TimeoutError: the code ", "TimeoutError: the Pytho"}, res.Metadata["result"])
}

func TestCodeInProduction(t *testing.T) {
	env := inCodeMode(t, testenv.New(t).Kind, envtest.InMode(envcore.Production))
	run := func(code string) *envcore.ToolResult {
		return env.Call("execute_code", object{"code": code}).Observation.Result
	}
	assert.JSONEq(t, `{"stdout":"","stderr":"","exit_code":0,"result":[2,false]}`, run("x = 1\nresult = [add(2), 'peek' in globals()]").Text())
	assert.Contains(t, run("call_tool('peek')").Text(), "no tool named")
	assert.Contains(t, run("call_tool('execute_code', code='1')").Text(), "no tool named")
	ended := run("print(finish())\nadd(1)")
	assert.Contains(t, ended.Text(), "the episode is over", "it must not start another in mid-code")
	assert.Equal(t, object{"gymd/episode_ended": true}, ended.Meta)
	assert.Contains(t, run("x").Text(), "NameError")
}

func TestStubsAreTypedPythonThatMatchesTheFunctions(t *testing.T) {
	type args struct {
		Note  string   `json:"note,omitempty"`
		From  string   `json:"from" jsonschema:"the \"sender\""`
		Size  int      `json:"size" validate:"min=1,max=3"`
		Tags  []string `json:"tags,omitempty"`
		Speed string   `json:"speed,omitempty" validate:"omitempty,oneof=slow fast"`
	}
	env := inCodeMode(t, mustDefine(t, envcore.Spec{Tools: envcore.Tools(
		envcore.Tool("mail.send", "Send it.", func(_ *mixed, _ context.Context, in args) (args, error) { return in, nil }),
		returning("mail_send", []int{1}), returning("import", true), envcore.PythonTool(),
	)}))
	tools := env.ListTools()
	assert.Contains(t, tools[len(tools)-1].Description,
		`def mail_send_(from_: str, size: int, note: str | None = None, tags: list[str] | None = None, speed: Literal["slow","fast"] | None = None) -> dict:
    """Send it.
    from_: the \"sender\"
    size: (1 to 3)
    Returns the keys note (str), from (str), size (int), tags (list[str]), speed (Literal[\"slow\",\"fast\"])."""

def mail_send() -> list[int]:`)
	res := env.Code(`
for tool in list_tools():
    compile(tool["stub"], "stub", "exec")
result = [mail_send_("a", 2, tags={"x"}), mail_send_(size=1, from_="b"), mail_send(), import_(), python("y = 2\ny"), "y" in globals()]`)
	assert.Equal(t, []any{object{"from": "a", "size": 2.0, "tags": []any{"x"}}, object{"from": "b", "size": 1.0}, []any{1.0}, true, "2\n", false},
		res.Metadata["result"], res.Observation.Stderr)
}

func TestResultsWithNoJSONFormComeBackAsText(t *testing.T) {
	env := inCodeMode(t, testenv.New(t).Kind)
	for code, want := range map[string]any{"float('nan')": "nan", "b'x'": "b'x'", "{1: 2, '1': 3}": `{"1":2,"1":3}`, "2**70": json.Number("1180591620717411303424")} {
		assert.Equal(t, want, env.Code("result = " + code).Metadata["result"])
	}
}

// scripted takes actions that it turns into calls of its own tools.
type scripted struct {
	envcore.MCPEnvironment
	paid int
}

func (*scripted) Reset(context.Context, envcore.ResetOptions) (envcore.Result[envcore.Empty], error) {
	return envcore.Result[envcore.Empty]{}, nil
}

func (s *scripted) pay(ctx context.Context, _ envcore.Empty) (int, error) {
	envcore.Reward(ctx, 1)
	s.paid++
	return s.paid, nil
}

func (s *scripted) Step(ctx context.Context, _ say) (res envcore.Result[envcore.Empty], err error) {
	envcore.Reward(ctx, 0.5)
	tools, err := s.Callables(ctx)
	if err != nil {
		return res, err
	}
	if _, err = tools["pay"](nil); err == nil && s.SupportsCodeMode(ctx) {
		var ran envcore.CodeResult
		ran, err = s.ExecuteCode(ctx, "result = pay()")
		res.Metadata = object{"ran": ran.Result}
	}
	return res, err
}

func TestCallablesAndExecuteCode(t *testing.T) {
	kind := envcore.MustDefine(envcore.Zero[scripted], envcore.Spec{Name: "scripted", Tools: envcore.Tools(envcore.Tool("pay", "", (*scripted).pay))})
	assert.Equal(t, new(1.5), envtest.New(t, kind).Step(say{}).Reward)
	res := inCodeMode(t, kind).Step(say{})
	assert.Equal(t, new(2.5), res.Reward)
	assert.EqualValues(t, 2, res.Metadata["ran"])
	assert.Len(t, res.Metadata["tool_calls"], 2)
}

func TestCodeModeIsOptIn(t *testing.T) {
	env := envtest.New(t, testenv.New(t).Kind)
	_, err := env.TryStep(envcore.CodeAction{Code: "1"})
	require.ErrorContains(t, err, "--code-mode")
	assert.NotContains(t, names(env.ListTools()), "execute_code")
	assert.Equal(t, "tool_not_found", env.Call("execute_code", object{"code": "1"}).Observation.Error.Type)
}

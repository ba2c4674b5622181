package codegen_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/envs/codegen"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

func faultOf(t *testing.T, env *session, row any, code string) *envcore.Error {
	t.Helper()
	env.Reset(object{"task": row})
	_, err := env.TryCall("submit", object{"code": code})
	var fault *envcore.Error
	require.ErrorAs(t, err, &fault, row)
	assert.True(t, fault.Fault, row)
	return fault
}

func TestBrokenTestsAreAFault(t *testing.T) {
	testenv.Heavy(t)
	env := start(t, sandbox.Config{Timeout: 500 * time.Millisecond})
	for check, cause := range map[string]string{
		"assert candidate(1) ==":             "SyntaxError",
		"assert candidate(1) == missing":     "NameError",
		"assert candidate(1) == 2":           "AssertionError",
		"candidate(object())":                "not a plain value",
		"pass":                               "never called candidate",
		"candidate(1); raise SystemExit(0)":  "SystemExit",
		"candidate(1); all(iter(object, 0))": "TimeoutError",
	} {
		fault := faultOf(t, env, taskOf("return x", check), "return x")
		assert.Contains(t, fault.Message, "the task is broken")
		assert.Contains(t, fault.Message, cause)
		assert.NotContains(t, fault.Redacted().Message, cause)
	}
}

func TestATaskThatCannotBeGradedIsRefused(t *testing.T) {
	env := start(t, sandbox.Config{})
	for want, row := range map[string]any{
		"entry_point":                    task{Prompt: "def fg(x):", EntryPoint: "f", Solution: "pass", Test: "def check(c): c()"},
		"check(candidate)":               task{Prompt: "def f(x):", EntryPoint: "f", Solution: "pass", Test: "assert g(1)"},
		"there are no tests: a task":     object{"question": "Add.", "input_output": "", "solutions": `["print(1)"]`},
		"has no inputs":                  apps(`{"inputs": [], "outputs": []}`),
		"2 inputs but 1 outputs":         apps(`{"inputs": ["", ""], "outputs": [""]}`),
		"input_output must be an object": apps(`{"inputs": 1}`),
		"fn_name must be":                apps(`{"fn_name": "a.b", "inputs": [[]], "outputs": [1]}`),
		"test_list must be a list":       object{"text": "Add.", "test_list": "assert f(1)"},
		"methods of a class":             mbpp("", "assert f(0)", "class TestF:\n    def test_one(self): assert f(1)"),
		"call no function":               mbpp("", "assert len([]) == 0"),
	} {
		_, err := env.TryReset(object{"task": row})
		assert.ErrorContains(t, err, want)
	}
}

// A failingExecutor works for so many interpreters, and then gives one that doesn't.
type failingExecutor struct {
	envcore.Executor
	working int
}

func (e *failingExecutor) NewInterpreter(seed uint64) envcore.Interpreter {
	if e.working--; e.working == -1 {
		return failingInterpreter{}
	}
	return e.Executor.NewInterpreter(seed)
}

type failingInterpreter struct{}

func (failingInterpreter) Close() error { return nil }

func (failingInterpreter) Run(context.Context, envcore.Program) (envcore.CodeResult, error) {
	return envcore.CodeResult{}, errors.New("out of processes")
}

func TestASandboxFailureIsAFault(t *testing.T) {
	box := testenv.Sandbox(t, sandbox.Config{})
	assertEarns(t, 1, envtest.New(t, codegen.Kind, envtest.WithExecutor(box)), taskOf("return x", "assert candidate(1)"), "return 1")
	for working := range 4 { // the two sides of each of two trials, now that the graders are compiled
		env := envtest.New(t, codegen.Kind, envtest.WithExecutor(&failingExecutor{box, working}))
		assert.ErrorContains(t, faultOf(t, env, taskOf("return x", "assert candidate(1)"), "return 0"), "out of processes")
	}
}

func TestATasksOwnSolutionRunsOnce(t *testing.T) {
	executor := &failingExecutor{testenv.Sandbox(t, sandbox.Config{}), 100}
	env, row := envtest.New(t, codegen.Kind, envtest.WithExecutor(executor)), mbpp("def once(x): return x", "assert once(1) == 1")
	assertEarns(t, 0, env, row, "")
	executor.working = 1
	assertEarns(t, 0, env, row, "")

	const own = "def submitted(x): return x"
	row, executor.working = mbpp(own, "assert submitted(1) == 1"), 2
	assertEarns(t, 1, env, row, own)
	assertEarns(t, 0, env, row, "")
}

func TestBrokenTasksOfOtherKinds(t *testing.T) {
	env := start(t, sandbox.Config{})
	const right = "def f(x): return x"
	for _, row := range []any{
		mbpp(right, "assert f(1) == 2"),
		mbpp(right, "assert f(1) == missing"),
		taskOf("", "assert missing == candidate(1)"),
		task{Prompt: "def f(x):\n    '''Cut off", EntryPoint: "f", Solution: "return x", Test: "assert f(1) == 1"},
	} {
		assert.Contains(t, faultOf(t, env, row, right).Message, "the task is broken")
	}
	row := apps(`{"inputs": [""], "outputs": ["1"]}`)
	row["solutions"] = `["print 1"]`
	assertEarns(t, 0, env, row, "print(2)")
	assertEarns(t, 1, env, row, "print(1)")
}

func TestProductionGradesNothing(t *testing.T) {
	executor := &failingExecutor{}
	env := envtest.New(t, codegen.Kind, envtest.InMode(envcore.Production), envtest.WithExecutor(executor))
	assert.Contains(t, env.Call("submit", object{"code": "return 0"}).Observation.Result.Text(), "Submitted.")
	assert.Zero(t, executor.working, "an interpreter was started")
}

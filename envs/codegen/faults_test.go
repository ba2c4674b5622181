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
	"github.com/gymd-dev/gymd/internal/testenv"
)

func faultOf(t *testing.T, env *session, row task, code string) *envcore.Error {
	t.Helper()
	env.Reset(object{"task": row})
	_, err := env.TryCall("submit", object{"code": code})
	var fault *envcore.Error
	require.ErrorAs(t, err, &fault, row.Test)
	assert.True(t, fault.Fault, row.Test)
	return fault
}

func TestBrokenTestsAreAFault(t *testing.T) {
	env := start(t, sandbox.Config{Timeout: 500 * time.Millisecond})
	for check, cause := range map[string]string{
		"assert candidate(1) ==":             "SyntaxError",
		"assert candidate(1) == missing":     "NameError",
		"assert candidate(1) == 2":           "AssertionError",
		"candidate(object())":                "not a plain value",
		"pass":                               "never called candidate",
		"candidate(1); raise SystemExit(0)":  "the tests failed",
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
	for want, row := range map[string]task{
		"entry_point":        {Prompt: "def fg(x):", EntryPoint: "f", Solution: "pass", Test: "def check(c): c()"},
		"check(candidate)":   {Prompt: "def f(x):", EntryPoint: "f", Solution: "pass", Test: "assert f(1)"},
		"canonical_solution": {Prompt: "def f(x):", EntryPoint: "f", Test: "def check(c): c()"},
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
	for working := range 4 { // the two sides of each of two trials
		env := envtest.New(t, codegen.Kind, envtest.WithExecutor(&failingExecutor{box, working}))
		assert.ErrorContains(t, faultOf(t, env, taskOf("return x", "assert candidate(1)"), "return 0"), "out of processes")
	}
}

func TestProductionGradesNothing(t *testing.T) {
	executor := &failingExecutor{}
	env := envtest.New(t, codegen.Kind, envtest.InMode(envcore.Production), envtest.WithExecutor(executor))
	assert.Contains(t, env.Call("submit", object{"code": "return 0"}).Observation.Result.Text(), "Submitted.")
	assert.Zero(t, executor.working, "an interpreter was started")
}

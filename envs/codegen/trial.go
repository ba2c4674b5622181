package codegen

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/gymd-dev/gymd/envcore"
)

// A failure says why a solution did not pass. Any other error of a trial is a fault.
type failure struct{ why string }

func (f *failure) Error() string { return f.why }

// runTrial runs the task's tests in one interpreter, against a solution in another.
// It returns nil if they pass.
func runTrial(ctx context.Context, task envcore.Task, solution string) error {
	tests, err := envcore.NewInterpreter(ctx)
	if err != nil {
		return err
	}
	defer tests.Close()
	var c candidate
	if c.interpreter, err = envcore.NewInterpreter(ctx); err != nil {
		return err
	}
	defer c.interpreter.Close()

	if _, err := c.run(ctx, loadCode(task, solution), ""); err != nil {
		return err
	}
	res, err := tests.Run(ctx, withAsk(testsCode(task), func(call string) (string, error) {
		return c.run(ctx, answerCode, call)
	}))
	if err == nil && string(res.Result) != "true" {
		return &failure{fmt.Sprintf("the tests failed: %.200s", res.Error)}
	}
	return err
}

// A candidate is a solution in its interpreter. Each call is a program of its own, so
// that the solution is paused, threads and all, while the tests run.
type candidate struct {
	interpreter envcore.Interpreter
	timeShare   float64 // by the sandbox's clock, which leaves out waiting for a core
}

// run returns the answer that code gives to call. The solution can forge that, but gains
// nothing: it could as well have returned the value.
func (c *candidate) run(ctx context.Context, code, call string) (answer string, _ error) {
	asked := false
	res, err := c.interpreter.Run(ctx, withAsk(code, func(string) (string, error) {
		if asked { // the time that a reply takes is on no clock
			return "", &failure{"the solution forged a message"}
		}
		asked = true
		return call, nil
	}))
	if err != nil {
		return "", err
	}
	if res.ExitCode != 0 || json.Unmarshal(res.Result, &answer) != nil {
		return "", &failure{fmt.Sprintf("the solution gave no answer (exit code %d): %.200s", res.ExitCode, res.Error)}
	}
	if c.timeShare += res.TimeShare; c.timeShare > 1 {
		return "", &failure{"the solution passed the time limit for all its calls together"}
	}
	return answer, nil
}

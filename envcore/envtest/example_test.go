package envtest_test

import (
	"context"
	"fmt"

	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envs/catch"
	"github.com/gymd-dev/gymd/envs/echo"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

func ExampleNew() {
	t := new(testenv.ExampleT) // in a test, its own t
	defer t.Finish()

	env := envtest.New(t, echo.Kind)
	res := env.Call("echo_message", map[string]any{"message": "hi"})
	fmt.Println(res.Observation.Result.Text(), env.State()["step_count"])
	// Output: hi 1
}

func ExampleNewTyped() {
	t := new(testenv.ExampleT)
	defer t.Finish()

	env := envtest.NewTyped[catch.Observation](t, catch.Kind)
	fmt.Println(env.Reset(map[string]any{"seed": 1}).Observation.LegalActions)
	// Output: [0 1 2]
}

func ExampleEnv_TryStep() {
	t := new(testenv.ExampleT)
	defer t.Finish()

	_, err := envtest.New(t, catch.Kind).TryStep(catch.Action{ActionID: 7})
	fmt.Println(err)
	// Output: action_id: must be at most 2
}

// Each copy keeps to one action, from the same start.
func ExampleEnv_Fork() {
	t := new(testenv.ExampleT)
	defer t.Finish()

	env := envtest.New(t, catch.Kind)
	start := env.Reset(map[string]any{"seed": 1})
	for action, fork := range env.Fork(3) {
		res := start
		for !res.Done {
			res = fork.Step(catch.Action{ActionID: action})
		}
		fmt.Println(action, res.EndReason)
	}
	// Output:
	// 0 missed
	// 1 caught
	// 2 missed
}

func ExampleCheck() {
	fmt.Println(envtest.Check(context.Background(), catch.Kind, envtest.CheckOptions{}))
	// Output: <nil>
}

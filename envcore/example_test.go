package envcore_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

type Counter struct {
	envcore.MCPEnvironment
	total int
}

func (c *Counter) Reset(context.Context, envcore.ResetOptions) (envcore.Result[envcore.Empty], error) {
	c.total = 0
	return envcore.Result[envcore.Empty]{}, nil
}

type AddArgs struct {
	N int `json:"n" jsonschema:"amount to add" validate:"min=1,max=9"`
}

func (c *Counter) Add(ctx context.Context, in AddArgs) (int, error) {
	if c.total += in.N; c.total == 10 {
		envcore.Reward(ctx, 1)
		envcore.End(ctx, "reached")
	}
	return c.total, nil
}

// An environment of tools embeds MCPEnvironment, and lists methods in its Spec.
func Example() {
	kind := envcore.MustDefine(envcore.Zero[Counter], envcore.Spec{
		Name:  "counter",
		Tools: envcore.Tools(envcore.Tool("add", "Add to the total.", (*Counter).Add)),
	})

	t := new(testenv.ExampleT) // in a test, its own t
	defer t.Finish()
	env := envtest.New(t, kind)
	fmt.Println(env.Call("add", AddArgs{N: 4}).Observation.Result.Text())
	last := env.Call("add", AddArgs{N: 6})
	fmt.Println(*last.Reward, last.Done, last.EndReason)
	// Output:
	// 4
	// 1 true reached
}

// The tags of a tool's arguments become its schema, and are checked before it runs.
func ExampleTool() {
	kind := envcore.MustDefine(envcore.Zero[Counter], envcore.Spec{
		Name:  "counter",
		Tools: envcore.Tools(envcore.Tool("add", "Add to the total.", (*Counter).Add)),
	})

	t := new(testenv.ExampleT)
	defer t.Finish()
	env := envtest.New(t, kind)
	fmt.Println(string(env.ListTools()[0].InputSchema))
	fmt.Println(env.Call("add", AddArgs{N: 12}).Observation.Error.Type)
	// Output:
	// {"type":"object","properties":{"n":{"type":"integer","description":"amount to add","minimum":1,"maximum":9}},"required":["n"],"additionalProperties":false}
	// invalid_args
}

func ExampleDefine() {
	newCounter := func(context.Context) (*Counter, error) { return &Counter{}, nil } // called for each session
	kind, err := envcore.Define(newCounter, envcore.Spec{
		Name:     "counter",
		MaxSteps: 1,
		Tools:    envcore.Tools(envcore.Tool("add", "Add to the total.", (*Counter).Add)),
	})
	if err != nil {
		log.Fatal(err)
	}

	t := new(testenv.ExampleT)
	defer t.Finish()
	res := envtest.New(t, kind).Call("add", AddArgs{N: 4})
	fmt.Println(res.Done, res.Truncated)
	// Output: true true
}

func ExampleOnly() {
	peek := func(c *Counter, _ context.Context, _ envcore.Empty) (int, error) { return c.total, nil }
	kind := envcore.MustDefine(envcore.Zero[Counter], envcore.Spec{
		Name: "counter",
		Tools: envcore.Tools(
			envcore.Tool("add", "Add to the total.", (*Counter).Add),
			envcore.Tool("peek", "Read the total.", peek, envcore.Only(envcore.Simulation)),
		),
	})

	t := new(testenv.ExampleT)
	defer t.Finish()
	for _, mode := range []envcore.Mode{envcore.Simulation, envcore.Production} {
		fmt.Println(mode, len(envtest.New(t, kind, envtest.InMode(mode)).ListTools()))
	}
	// Output:
	// simulation 2
	// production 1
}

// A tool's error is the policy's doing, and is an observation. A fault is not, and has no reward.
func ExampleFault() {
	divide := func(*Counter, context.Context, envcore.Empty) (int, error) {
		return 0, errors.New("the total is zero")
	}
	save := func(*Counter, context.Context, envcore.Empty) (int, error) {
		return 0, envcore.Fault(errors.New("the database is down"))
	}
	kind := envcore.MustDefine(envcore.Zero[Counter], envcore.Spec{
		Name:  "counter",
		Tools: envcore.Tools(envcore.Tool("divide", "Divide by the total.", divide), envcore.Tool("save", "Save the total.", save)),
	})

	t := new(testenv.ExampleT)
	defer t.Finish()
	env := envtest.New(t, kind)
	fmt.Println("observation:", env.Call("divide", nil).Observation.Error.Message)
	_, err := env.TryCall("save", nil)
	if failure, ok := errors.AsType[*envcore.Error](err); ok {
		fmt.Println("fault:", failure.Fault, failure.Reason)
	}
	// Output:
	// observation: the total is zero
	// fault: true environment
}

func ExampleRand() {
	roll := func(_ *Counter, ctx context.Context, _ envcore.Empty) (int, error) {
		return envcore.Rand(ctx).IntN(1_000_000), nil
	}
	kind := envcore.MustDefine(envcore.Zero[Counter], envcore.Spec{
		Name:  "dice",
		Tools: envcore.Tools(envcore.Tool("roll", "Draw a number.", roll)),
	})

	t := new(testenv.ExampleT)
	defer t.Finish()
	env := envtest.New(t, kind)
	rollWith := func(seed int) string {
		env.Reset(map[string]any{"seed": seed})
		return env.Call("roll", nil).Observation.Result.Text()
	}
	first := rollWith(1)
	fmt.Println(rollWith(1) == first, rollWith(2) == first)
	// Output: true false
}

func ExampleCurrentTask() {
	type answer struct {
		Text string `json:"text"`
	}
	submit := func(_ *Counter, ctx context.Context, in answer) (string, error) {
		if in.Text == envcore.CurrentTask(ctx).Answer {
			envcore.Reward(ctx, 1)
		}
		envcore.End(ctx, "submitted")
		return "Submitted.", nil
	}
	kind, err := envcore.Define(envcore.Zero[Counter], envcore.Spec{
		Name:  "capitals",
		Tools: envcore.Tools(envcore.TaskTool(), envcore.Tool("submit", "Give the answer.", submit)),
		Tasks: &envcore.TaskSpec{Splits: []envcore.Split{envcore.SplitOf("train", []envcore.Task{
			{Prompt: "Capital of Peru?", Answer: "Lima"},
			{Prompt: "Capital of Mali?", Answer: "Bamako"},
		})}},
	})
	if err != nil {
		log.Fatal(err)
	}

	t := new(testenv.ExampleT)
	defer t.Finish()
	env := envtest.New(t, kind)
	fmt.Println(env.Reset(map[string]any{"task_index": 1}).Metadata["prompt"])
	fmt.Println(*env.Call("submit", answer{"Bamako"}).Reward)
	// Output:
	// Capital of Mali?
	// 1
}

func ExampleNewTransform() {
	chargeForMistakes := func(ctx context.Context, res *envcore.Result[envcore.CallToolObservation]) error {
		if res.Observation.Error != nil {
			envcore.Reward(ctx, -0.1)
		}
		return nil
	}
	kind := envcore.MustDefine(envcore.Zero[Counter], envcore.Spec{
		Name:       "counter",
		Tools:      envcore.Tools(envcore.Tool("add", "Add to the total.", (*Counter).Add)),
		Transforms: []envcore.Transform{envcore.NewTransform(chargeForMistakes)},
	})

	t := new(testenv.ExampleT)
	defer t.Finish()
	fmt.Println(*envtest.New(t, kind).Call("subtract", nil).Reward)
	// Output: -0.1
}

package envcore_test

import (
	"context"
	"fmt"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

// A Corridor has its exit two paces to the right.
type Corridor struct{ at Place }

type Place struct {
	X int `json:"x"`
}

type Pace struct {
	By int `json:"by" validate:"oneof=-1 1"`
}

func (c *Corridor) Reset(context.Context, envcore.ResetOptions) (envcore.Result[Place], error) {
	*c = Corridor{}
	return envcore.Result[Place]{Observation: c.at}, nil
}

func (c *Corridor) Step(ctx context.Context, pace Pace) (envcore.Result[Place], error) {
	if c.at.X += pace.By; c.at.X == 2 {
		envcore.Reward(ctx, 1)
		envcore.End(ctx, "exit")
	}
	return envcore.Result[Place]{Observation: c.at}, nil
}

func (c *Corridor) State() Place { return c.at }

// An environment with actions of its own is three methods.
func ExampleEnvironment() {
	kind := envcore.MustDefine(envcore.Zero[Corridor], envcore.Spec{Name: "corridor", MaxSteps: 10})

	t := new(testenv.ExampleT) // in a test, its own t
	defer t.Finish()
	env := envtest.NewTyped[Place](t, kind)
	for res := env.Reset(nil); !res.Done; {
		res = env.Step(Pace{By: 1})
		fmt.Println(res.Observation.X, res.Done)
	}
	// Output:
	// 1 false
	// 2 true
}

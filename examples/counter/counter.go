package main

import (
	"context"
	"fmt"

	"github.com/gymd-dev/gymd/envcore"
)

var kind = envcore.MustDefine(envcore.Zero[counter], envcore.Spec{
	Name:        "counter",
	Description: "Add numbers until the total is exactly the target.",
	Tools: envcore.Tools(
		envcore.Tool("add", "Add to the total.", (*counter).add),
		envcore.Tool("peek", "Read the total and the target.", (*counter).peek, envcore.Only(envcore.Simulation)),
	),
})

// Each session has its own counter and calls it in turn, so it needs no lock.
type counter struct {
	envcore.MCPEnvironment
	progress
}

type progress struct {
	Total  int `json:"total"`
	Target int `json:"target"`
}

func (c *counter) Reset(ctx context.Context, _ envcore.ResetOptions) (envcore.Result[envcore.Empty], error) {
	c.progress = progress{Target: 10 + envcore.Rand(ctx).IntN(20)} // Rand follows the episode's seed
	prompt := fmt.Sprintf("Count to exactly %d.", c.Target)
	return envcore.Result[envcore.Empty]{Metadata: map[string]any{"prompt": prompt}}, nil
}

// The tags become the schema that the model sees, and are checked before add runs.
type addArgs struct {
	N int `json:"n" jsonschema:"amount to add" validate:"min=1,max=9"`
}

func (c *counter) add(ctx context.Context, in addArgs) (progress, error) {
	c.Total += in.N
	if c.Total == c.Target {
		envcore.Reward(ctx, 1)
		envcore.End(ctx, "hit")
	} else if c.Total > c.Target {
		envcore.Reward(ctx, -1)
		envcore.End(ctx, "overshot")
	}
	return c.progress, nil
}

func (c *counter) peek(context.Context, envcore.Empty) (progress, error) { return c.progress, nil }

// Tour steps the echo environment as a trainer would, with the server in the same process.
package main

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/gymd-dev/gymd/client"
	"github.com/gymd-dev/gymd/envs/echo"
	"github.com/gymd-dev/gymd/server"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	// A gymd server is an http.Handler. This one listens on a free loopback port.
	handler, err := server.New(server.Config{}, echo.Kind)
	if err != nil {
		return err
	}
	defer handler.Close()
	local := httptest.NewServer(handler)
	defer local.Close()

	env, err := client.Dial(ctx, local.URL)
	if err != nil {
		return err
	}
	defer env.Close()
	return tour(ctx, env)
}

func tour(ctx context.Context, env *client.Untyped) error {
	start, err := env.Reset(ctx, map[string]any{"seed": 7})
	if err != nil {
		return err
	}
	fmt.Println("reset with seed", start.Metadata["seed"])

	tools, err := env.ListTools(ctx)
	if err != nil {
		return err
	}
	for _, tool := range tools {
		fmt.Printf("tool %s: %s\n", tool.Name, tool.Description)
	}

	for _, arguments := range []map[string]any{{"message": "héllo"}, {"message": 5}} {
		step, err := env.Call(ctx, "echo_with_length", arguments)
		if err != nil {
			return err // there is no observation, and nothing to train on
		}
		// The policy's own mistake is an observation, so that it can learn from it.
		if mistake := step.Observation.Error; mistake != nil {
			fmt.Println("mistake:", mistake)
		} else {
			fmt.Println("result:", step.Observation.Result.Text())
		}
	}

	state, err := env.State(ctx)
	if err != nil {
		return err
	}
	fmt.Println("steps taken:", state["step_count"])
	return nil
}

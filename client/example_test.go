package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http/httptest"
	"slices"

	"github.com/gymd-dev/gymd/client"
	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envs/catch"
	"github.com/gymd-dev/gymd/envs/echo"
	"github.com/gymd-dev/gymd/server"
)

// gymdServe does what gymd serve does, on a free port.
func gymdServe(kind *envcore.Kind) (url string, stop func()) {
	gym, err := server.New(server.Config{}, kind)
	if err != nil {
		log.Fatal(err)
	}
	listener := httptest.NewServer(gym)
	return listener.URL, func() {
		_ = gym.Close()
		listener.Close()
	}
}

func ExampleDial() {
	ctx := context.Background()
	url, stop := gymdServe(catch.Kind)
	defer stop()

	env, err := client.Dial(ctx, url)
	if err != nil {
		log.Fatal(err)
	}
	defer env.Close()
	res, err := env.Reset(ctx, map[string]any{"seed": 1})
	for err == nil && !res.Done {
		res, err = env.Step(ctx, map[string]any{"action_id": 1})
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(res.EndReason, *res.Reward)
	// Output: caught 1
}

func ExampleDialTyped() {
	ctx := context.Background()
	url, stop := gymdServe(catch.Kind)
	defer stop()

	env, err := client.DialTyped[catch.Action, catch.Observation, map[string]any](ctx, url)
	if err != nil {
		log.Fatal(err)
	}
	defer env.Close()
	res, err := env.Step(ctx, catch.Action{ActionID: 2})
	fmt.Println(res.Observation.LegalActions, err)
	// Output: [0 1 2] <nil>
}

// A group of copies plays on from one start, with one message for each step of all.
func ExampleClient_Fork() {
	ctx := context.Background()
	url, stop := gymdServe(catch.Kind)
	defer stop()
	env, err := client.Dial(ctx, url)
	if err != nil {
		log.Fatal(err)
	}
	defer env.Close()
	start, err := env.Reset(ctx, map[string]any{"seed": 1})
	if err != nil {
		log.Fatal(err)
	}

	group, err := env.Fork(ctx, 3)
	if err != nil {
		log.Fatal(err)
	}
	defer group.Close(ctx)
	actions := []any{catch.Action{ActionID: 0}, catch.Action{ActionID: 1}, catch.Action{ActionID: 2}}
	results := slices.Repeat([]envcore.Result[map[string]any]{start}, 3)
	for !results[0].Done { // every game of catch has the same length
		if results, err = group.Step(ctx, actions); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(*results[0].Reward, *results[1].Reward, *results[2].Reward)
	// Output: -1 1 -1
}

// A trainer hands its episode to an agent, and reads afterwards what it did.
func ExampleClient_Session() {
	ctx := context.Background()
	url, stop := gymdServe(echo.Kind)
	defer stop()
	env, err := client.Dial(ctx, url)
	if err != nil {
		log.Fatal(err)
	}
	defer env.Close()
	session, err := env.Session(ctx)
	if err != nil {
		log.Fatal(err)
	}

	agent, err := client.DialMCP(ctx, session.AgentURL)
	if err != nil {
		log.Fatal(err)
	}
	defer agent.Close()
	if _, err := agent.Call(ctx, "echo_message", map[string]any{"message": "hi"}); err != nil {
		log.Fatal(err)
	}

	trajectory, err := env.Trajectory(ctx)
	fmt.Println(len(trajectory.Steps), trajectory.Fault, err)
	// Output: 1 false <nil>
}

func ExampleDialMCP() {
	ctx := context.Background()
	url, stop := gymdServe(echo.Kind)
	defer stop()

	tools, err := client.DialMCP(ctx, url+"/mcp")
	if err != nil {
		log.Fatal(err)
	}
	defer tools.Close()
	for _, message := range []any{"hi", 5} {
		res, err := tools.Call(ctx, "echo_message", map[string]any{"message": message})
		if mistake, ok := errors.AsType[*envcore.ToolError](err); ok {
			fmt.Println("for the model:", mistake.Message)
		} else if err != nil {
			log.Fatal(err)
		} else {
			fmt.Println(res.Text())
		}
	}
	// Output:
	// hi
	// for the model: message: must be a string, not 5
}

package envs_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envs"
	"github.com/gymd-dev/gymd/envs/game2048"
	"github.com/gymd-dev/gymd/envs/terminal"
)

type object = map[string]any

func tool(name string, arguments object) any {
	return envcore.CallToolAction{ToolName: name, Arguments: arguments}
}

// noPython stands in for the sandbox, which these episodes never use.
type noPython struct{ envcore.Executor }

func TestEveryEnvironmentForksIntoIndependentCopies(t *testing.T) {
	var changeOrders []any
	for i := range 6 {
		order := object{"order_id": fmt.Sprint("O", 101+i)}
		changeOrders = append(changeOrders, tool("get_order", order), tool("cancel_order", order))
	}
	// The first action comes before the fork.
	scripts := map[string][]any{
		"echo":     {tool("echo_message", object{"message": "a"}), tool("echo_message", object{"message": "b"})},
		"catch":    {object{"action_id": 0}, object{"action_id": 2}, object{"action_id": 2}},
		"2048":     {object{"action_id": 0}, object{"action_id": 1}, object{"action_id": 2}, object{"action_id": 3}},
		"connect4": {object{"column": 3}, object{"column": 3}, object{"column": 1}},
		"wordle":   {object{"message": "crane"}, object{"message": "moist"}, tool("guess", object{"word": "plumb"})},
		"math":     {tool("get_task", nil), tool("get_task", nil), tool("submit", object{"answer": 7})},
		"shop":     append(changeOrders, tool("finish", object{"message": "done"})),
		"codegen":  {tool("get_task", nil), tool("get_task", nil)},
		"python":   {tool("nope", nil), tool("nope", nil)},
		"coding":   {envcore.ListToolsAction{}, tool("observe", nil)},
	}
	for _, kind := range envs.All() {
		if kind == terminal.Kind { // it needs a machine, and has tests of its forks
			continue
		}
		require.NotEmpty(t, scripts[kind.Name()], "%s needs a script", kind.Name())
		assert.True(t, kind.Spec().Replayable, kind.Name())
		for seed := range 10 {
			script, parent := scripts[kind.Name()], envtest.New(t, kind, envtest.WithExecutor(noPython{}))
			parent.Reset(object{"seed": seed, "opponent": "random"})
			parent.Step(script[0])
			var want []envcore.Result[object]
			for i, env := range append(parent.Fork(2), parent) {
				var got []envcore.Result[object]
				for _, action := range script[1:] {
					got = append(got, env.Step(action))
				}
				if i == 0 {
					want = got
				}
				require.Equal(t, want, got, kind.Name())
			}
		}
	}
}

func TestSeedsGiveCopiesNewFutures(t *testing.T) {
	parent := envtest.New(t, game2048.Kind)
	parent.Reset(object{"seed": 1})
	play := func(env *envtest.Env[object]) (last object) {
		for i := range 8 {
			last = env.Step(object{"action_id": i % 4}).Observation
		}
		return last
	}
	copies := parent.ForkWithSeeds(5, 5, 6)
	first := play(copies[0])
	assert.Equal(t, first, play(copies[1]))
	assert.NotEqual(t, first, play(copies[2]))
	assert.NotEqual(t, first, play(parent))
}

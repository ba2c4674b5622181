package envfile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

type object = map[string]any

var desk = files{
	"tickets.jsonl": `{"question":"Help.","answer":"refund","Ticket":"007","count":3,"items":["a"],"customer":{"name":"Ada"}}`,
	"desk.py": `
import os
from fastmcp import FastMCP
from fastmcp.tools import ToolResult
from pydantic import BaseModel

class Customer(BaseModel):
    name: str

mcp, state = FastMCP("desk"), {}

@mcp.tool
def reset(seed: int, prompt: str, answer: str, ticket: str, count: int, items, customer: Customer, mood: str = "calm") -> dict:
    state.update(answer=answer)
    return {"got": repr([seed, prompt, ticket, count, items, customer, mood])}

@mcp.tool
def act(what: str) -> ToolResult:
    if what == "crash":
        os._exit(1)
    reward = float("nan") if what == "nan" else int(what == state["answer"])
    return ToolResult("ok", meta={"gymd/reward": reward, "gymd/done": reward == 1})

@mcp.tool
def grade(submitted_answer: str) -> bool:
    return submitted_answer == state["answer"]
`,
}

func deskFile(t *testing.T, entry, rest string) string {
	return fmt.Sprintf("mcp_servers:\n- {server_label: desk, python: 'desk.py:mcp', interpreter: %q, reset_tool: reset, %s}\ntasks: tickets.jsonl\n%s", peer.Python(t), entry, rest)
}

func TestAFastMCPServerRunsTheEpisode(t *testing.T) {
	t.Parallel()
	kind := load(t, deskFile(t, "controls_episode: true, allowed_tools: [act]", ""), desk)
	env := envtest.New(t, kind, envtest.InCodeMode())
	first := env.Reset(object{"seed": 5, "mood": "cross", "ticket": "another"})
	assert.Equal(t, object{"got": "[5, 'Help.', '007', 3, ['a'], Customer(name='Ada'), 'cross']"}, first.Observation)
	assert.Equal(t, []any{"ticket"}, first.Metadata["ignored_options"])
	assert.ElementsMatch(t, []string{"desk__act", "get_task", "execute_code"}, toolNames(env))

	assert.Contains(t, env.Code("call_tool('desk__reset')").Observation.Stderr, "no tool named")
	code := env.Code("print(desk__act(what='wait'))\ndesk__act(what='refund')\ndesk__act(what='refund')")
	assert.Equal(t, []any{1.0, true, "ok\n"}, []any{*code.Reward, code.Done, code.Observation.Stdout})

	env.Reset(object{"task": object{"question": "Q", "answer": "swap", "ticket": 12, "count": "1", "items": []string{"b"}, "customer": object{"name": "Bo"}}})
	assert.Equal(t, new(1.0), env.Call("desk__act", object{"what": "swap"}).Reward)
	_, err := env.TryReset(object{"task": object{"question": "Q", "answer": "swap"}})
	assert.ErrorContains(t, err, "neither a field of the task nor an option")

	env.Reset(nil)
	crash := env.Call("desk__act", object{"what": "crash"})
	assert.Equal(t, []any{true, "server_failed"}, []any{crash.Done, crash.EndReason})

	env.Reset(nil)
	_, err = env.TryCall("desk__act", object{"what": "nan"})
	var fault *envcore.Error
	require.ErrorAs(t, err, &fault)
	assert.Equal(t, []any{true, envcore.ReasonBadReward}, []any{fault.Fault, fault.Reason})
}

func TestAServerOnVersion1OfPythonsSDK(t *testing.T) {
	t.Parallel()
	env := envtest.New(t, load(t, deskFile(t, "controls_episode: true", ""), files{
		"tickets.jsonl": `{"question":"Q","cart":[],"note":"","mood":"","zip":"12345"}
{"question":"Q","cart":[],"note":"","zip":"1234"}`,
		"desk.py": `
from mcp.server.fastmcp import FastMCP
from mcp.types import CallToolResult
from pydantic import Field

mcp = FastMCP("desk")

@mcp.tool()
def reset(note: str, cart: list[str] = ["pen"], mood: str = "calm", zip: str = Field(min_length=5)) -> str:
    return repr([note, cart, mood, zip])

@mcp.tool()
def win() -> CallToolResult:
    return CallToolResult(content=[], meta={"gymd/reward": 1, "gymd/done": True})
`,
	}))
	assert.Equal(t, object{"result": "['', [], 'calm', '12345']"}, env.Reset(object{"task_index": 0}).Observation)
	won := env.Call("desk__win", nil)
	assert.Equal(t, []any{new(1.0), true}, []any{won.Reward, won.Done})
	_, err := env.TryReset(object{"task_index": 1})
	assert.ErrorContains(t, err, "at least 5 characters")
}

func TestAResetToolIsCalledThoughTheAgentHasNoMountedTool(t *testing.T) {
	t.Parallel()
	kind := load(t, deskFile(t, "allowed_tools: []", "reward: {tool: grade}"), desk)
	assert.Equal(t, []float64{1, 0}, []float64{score(t, kind, "refund"), score(t, kind, "swap")})
}

func TestAResetToolThatCannotWork(t *testing.T) {
	for want, entry := range map[string]string{
		"each reset would undo": "reset_tool: add, shared: true", "must not have the reset tool": "reset_tool: add, allowed_tools: [add]",
		`reset_tool: the server has no tool "begin"`: "reset_tool: begin", "none of the servers' tools": "reset_tool: add, allowed_tools: []",
	} {
		text := refusal(t, "mcp_servers:\n- {server_label: c, "+strings.Trim(counterEntry(t), "{}")+"}, "+entry+"}")
		assert.Contains(t, text, want)
	}
}

package interop_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

// A plan is work for several agents that use one MCP client library. All of them connect
// and list the tools. Then in each round all make their call at once.
type plan struct {
	Transport string       `json:"transport"` // http, sse or stdio
	Servers   [][]string   `json:"servers"`   // for each agent: a URL, or a command line for stdio
	Mode      string       `json:"mode"`      // empty for the library's defaults, "auto", or a revision to insist on
	Rounds    [][]toolCall `json:"rounds"`    // by round, then by agent
}

type toolCall struct {
	Name      string `json:"name"`
	Arguments object `json:"arguments"`
}

// A transcript is what the agents of a plan saw.
type transcript struct {
	Revisions []string   // by agent
	Tools     [][]string // by agent
	Views     [][]view   // the structured content of each result, by round and then by agent
	Error     string     // the library's message, if it gave up
}

// A runner carries out a plan with one library.
type runner func(*testing.T, plan) transcript

// Each script takes a plan as its last argument and prints a transcript, both as JSON.

func runPython1(t *testing.T, p plan) transcript {
	peer.DependOn(t, "python/mcp1_agents.py")
	return runScript(t, p, peer.Python(t), "python/mcp1_agents.py")
}

func runPython2(t *testing.T, p plan) transcript {
	peer.DependOn(t, "mcp2/mcp2_agents.py")
	return runScript(t, p, peer.PythonMCP2(t), "mcp2/mcp2_agents.py")
}

func runTypeScript(major string) runner {
	return func(t *testing.T, p plan) transcript {
		return runScript(t, p, append(peer.NodeScript(t, "node/agents.mjs"), major)...)
	}
}

func runScript(t *testing.T, p plan, command ...string) (seen transcript) {
	out := peer.Run(t, command[0], append(command[1:], encode(p))...)
	require.NoError(t, json.Unmarshal([]byte(out), &seen), out)
	return seen
}

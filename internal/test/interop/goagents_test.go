package interop_test

import (
	"encoding/json"
	"os/exec"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// runGo carries out a plan with the Go SDK's client. It asks for the revision that
// the mode names, but can't be made to insist on it.
func runGo(t *testing.T, p plan) (seen transcript) {
	ctx := t.Context()
	var agents []*mcp.ClientSession
	for _, server := range p.Servers {
		client := mcp.NewClient(&mcp.Implementation{Name: "agent", Version: "1"}, nil)
		agent, err := client.Connect(ctx, goTransport(p.Transport, server), &mcp.ClientSessionOptions{ProtocolVersion: p.Mode})
		require.NoError(t, err)
		defer func() { assert.NoError(t, agent.Close()) }()
		var names []string
		for tool, err := range agent.Tools(ctx, nil) {
			require.NoError(t, err)
			names = append(names, tool.Name)
		}
		agents, seen.Tools = append(agents, agent), append(seen.Tools, names)
		seen.Revisions = append(seen.Revisions, agent.InitializeResult().ProtocolVersion)
	}
	for _, round := range p.Rounds {
		views := make([]view, len(round))
		var calls sync.WaitGroup
		for i, call := range round {
			calls.Go(func() {
				result, err := agents[i].CallTool(ctx, &mcp.CallToolParams{Name: call.Name, Arguments: call.Arguments})
				if assert.NoError(t, err) {
					assert.NoError(t, json.Unmarshal([]byte(encode(result.StructuredContent)), &views[i]))
				}
			})
		}
		calls.Wait()
		seen.Views = append(seen.Views, views)
	}
	return seen
}

func goTransport(name string, server []string) mcp.Transport {
	switch name {
	case "stdio":
		cmd := exec.Command(server[0], server[1:]...)
		cmd.Env = []string{} // a developer's GYMD_ settings stay out
		return &mcp.CommandTransport{Command: cmd}
	case "sse":
		return &mcp.SSEClientTransport{Endpoint: server[0]}
	}
	return &mcp.StreamableClientTransport{Endpoint: server[0]}
}

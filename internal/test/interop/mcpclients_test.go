package interop_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

// Revisions of MCP.
const (
	lastWithSessions = "2025-11-25"
	firstModern      = "2026-07-28"
)

// An mcpClient is an official library, and the newest revision that it asks for in a mode.
type mcpClient struct {
	name   string
	run    runner
	mode   string
	newest string
}

var officialClients = []mcpClient{
	{"go", runGo, "", firstModern},
	{"python1", runPython1, "", lastWithSessions},
	{"python2", runPython2, "", firstModern},
	{"typescript1", runTypeScript("1"), "", lastWithSessions},
	{"typescript2", runTypeScript("2"), "", lastWithSessions},
	{"typescript2 auto", runTypeScript("2"), "auto", firstModern},
}

// pinnedClients never fall back. The Go client has no such mode.
var pinnedClients = []mcpClient{
	{"python2 pinned", runPython2, firstModern, firstModern},
	{"typescript2 pinned", runTypeScript("2"), firstModern, firstModern},
}

func (c mcpClient) plan(transport string, server ...string) plan {
	return plan{Transport: transport, Mode: c.mode, Servers: slices.Repeat([][]string{server}, agentCount)}
}

func forEachClient(t *testing.T, clients []mcpClient, test func(*testing.T, mcpClient)) {
	for _, c := range clients {
		t.Run(c.name, func(t *testing.T) { test(t, c) })
	}
}

func TestClientsFallBackToSessionsWithoutAHandle(t *testing.T) {
	url := peer.Gymd(t, "echo", "connect4", "--mode", "production") + "/connect4/mcp"
	forEachClient(t, officialClients, func(t *testing.T, c mcpClient) {
		playGames(t, c.run, c.plan("http", url), lastWithSessions)
	})
}

func TestClientsPlayOverSSE(t *testing.T) {
	url := peer.Gymd(t, "connect4", "--mode", "production") + "/mcp/sse"
	forEachClient(t, officialClients, func(t *testing.T, c mcpClient) {
		playGames(t, c.run, c.plan("sse", url), lastWithSessions)
	})
}

func TestTheGoClientPlaysUnderOlderRevisions(t *testing.T) {
	url := peer.Gymd(t, "connect4", "--mode", "production") + "/mcp"
	for revision, transport := range map[string]string{"2024-11-05": "sse", "2025-03-26": "http", "2025-06-18": "http"} {
		t.Run(revision, func(t *testing.T) {
			playGames(t, runGo, mcpClient{mode: revision}.plan(transport, url), revision)
		})
	}
}

func TestClientsPlayOverStdio(t *testing.T) {
	forEachClient(t, officialClients, func(t *testing.T, c mcpClient) {
		playGames(t, c.run, c.plan("stdio", peer.GymdBinary(t), "serve", "connect4", "--stdio"), c.newest)
	})
}

func TestClientsPlayATrainersEpisode(t *testing.T) {
	url := peer.Gymd(t, "echo", "connect4") + "/connect4"
	forEachClient(t, officialClients, func(t *testing.T, c mcpClient) {
		p := plan{Transport: "http", Mode: c.mode}
		var trainers []trainer
		for range agentCount {
			tr := newTrainer(t, url)
			trainers, p.Servers = append(trainers, tr), append(p.Servers, []string{tr.startEpisode()})
		}
		playGames(t, c.run, p, c.newest)
		for agent, tr := range trainers {
			assertTrajectoryIsGame(t, tr.trajectory(), agent)
		}
	})
}

func assertTrajectoryIsGame(t *testing.T, got trajectory, agent int) {
	assert.Equal(t, new(1.0), got.TotalReward)
	assert.Equal(t, "win", got.EndReason)
	assert.True(t, got.Done)
	assert.False(t, got.Cut)
	rounds, _ := games()
	require.Len(t, got.Steps, len(rounds))
	for i, step := range got.Steps {
		assert.Equal(t, rounds[i][agent].Name, step.Action.ToolName, "step %d", i)
		assert.Equal(t, encode(rounds[i][agent].Arguments), encode(step.Action.Arguments), "step %d", i)
	}
	assert.Equal(t, new(1.0), got.Steps[len(rounds)-1].Reward)
}

func TestAPinnedClientIsToldHowToGetAHandle(t *testing.T) {
	url := peer.Gymd(t, "connect4", "--mode", "production")
	forEachClient(t, pinnedClients, func(t *testing.T, c mcpClient) {
		refused := c.plan("http", url+"/mcp")
		refused.Rounds, _ = games()
		assert.Regexp(t, "connect4 keeps state.* openenv/session/create .* agent_url", c.run(t, refused).Error)

		advised := plan{Transport: "http", Mode: c.mode}
		for range agentCount {
			advised.Servers = append(advised.Servers, []string{createHandle(t, url)})
		}
		playGames(t, c.run, advised, firstModern)
	})
}

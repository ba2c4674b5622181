package chaos_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/client"
	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

// columns is how many moves a test makes, which takes it twice round the replicas.
const columns = 6

func TestEveryTransportKeepsItsState(t *testing.T) {
	c := startCluster(t)
	url := c.url + "/connect4"
	run := func(name string, test func(*testing.T)) {
		t.Run(name, func(t *testing.T) {
			before := c.forwarded()
			test(t)
			assert.Greater(t, c.forwarded(), before, "nothing was forwarded")
		})
	}

	run("attach and takeover", func(t *testing.T) {
		attach := url + "/ws?session_id=" + createSession(t, url).ID
		ws := dial(t, attach)
		for column := range columns {
			requireMovesUpTo(t, column, ws.ask(moveOnSocket(column)))
			assert.Contains(t, dial(t, attach).ask(`{"type":"state"}`), "attached to another socket")
			next := dial(t, attach+"&takeover=1")
			ws.requireClosed(websocket.ClosePolicyViolation)
			ws = next
		}
	})
	run("HTTP", func(t *testing.T) {
		for range c.replicas {
			id := post(t, url+"/reset", "").header.Get("X-Session-Id")
			for column := 0; column < columns; column += 3 {
				requireMovesUpTo(t, column, post(t, url+"/step", moveOverHTTP(column), "X-Session-Id", id).body)
				requireMovesUpTo(t, column+1, post(t, url+"/step?session_id="+id, moveOverHTTP(column+1)).body)
				requireMovesUpTo(t, column+2, post(t, url+"/step", `{"session_id":"`+id+`",`+moveOverHTTP(column + 2)[1:]).body)
				assert.Contains(t, get(t, url+"/state?session_id="+id).body, fmt.Sprintf(`"step_count":%d`, column+3))
			}
			assert.Equal(t, http.StatusOK, post(t, url+"/reset?session_id="+id, "").status)
			assert.Equal(t, http.StatusNoContent, send(t, http.MethodDelete, url+"/sessions/"+id, "").status)
			for range c.replicas {
				assert.Equal(t, http.StatusNotFound, get(t, url+"/state?session_id="+id).status)
			}
		}
	})
	run("dialect by POST", func(t *testing.T) {
		id := createSession(t, url).ID
		for column := range columns {
			requireMovesUpTo(t, column, post(t, url+"/mcp", moveInDialect(id, column)).body)
		}
	})
	run("dialect over sockets", func(t *testing.T) {
		id := createSession(t, url).ID
		for column := 0; column < columns; column += 2 {
			requireMovesUpTo(t, column, dial(t, url+"/mcp").ask(moveInDialect(id, column)))
			requireMovesUpTo(t, column+1, dial(t, url+"/ws").ask(`{"type":"mcp","data":`+moveInDialect(id, column+1)+`}`))
		}
	})
	for _, revision := range mcp.SupportedProtocolVersions() {
		playInMCP := func(t *testing.T, url string) {
			session := connectMCP(t, url, revision)
			for column := range columns {
				requireMovesUpTo(t, column, moveInMCP(t, session, column))
			}
			require.NoError(t, session.Close())
		}
		if revision < "2026-07-28" {
			run("MCP "+revision, func(t *testing.T) { playInMCP(t, url+"/mcp") })
		}
		run("handle "+revision, func(t *testing.T) {
			session := createSession(t, url)
			require.True(t, strings.HasPrefix(session.AgentURL, c.url), "%s must lead to the balancer", session.AgentURL)
			playInMCP(t, session.AgentURL)
			assert.Contains(t, get(t, url+"/state?session_id="+session.ID).body, fmt.Sprintf(`"step_count":%d`, columns))
		})
	}
	run("OpenEnv's MCPToolClient", func(t *testing.T) {
		peer.DependOn(t, "python/tool_client.py")
		var games [][]json.RawMessage
		require.NoError(t, json.Unmarshal([]byte(peer.Run(t, peer.Python(t), "python/tool_client.py", url)), &games))
		require.Len(t, games, 2)
		for _, replies := range games {
			require.Len(t, replies, columns)
			for column, reply := range replies {
				requireMovesUpTo(t, column, string(reply))
			}
		}
	})
}

func TestARollingRestartLosesAndDoublesNoStep(t *testing.T) {
	c := startCluster(t, "--drain-timeout", "100ms")
	want := playAll(t, peer.Gymd(t, environments...), func(int) {})

	// Each replica restarts within its own third of every session's steps.
	third := *stepsEach / len(c.replicas)
	type phase struct {
		begin     sync.Once
		due, over chan struct{}
	}
	phases := make([]phase, len(c.replicas))
	for i := range phases {
		phases[i].due, phases[i].over = make(chan struct{}), make(chan struct{})
	}
	finished := make(chan [][]any, 1)
	go func() {
		finished <- playAll(t, c.url, func(step int) {
			if i := (step - 1) / third; i < len(phases) {
				time.Sleep(5 * time.Millisecond) // spreads the load over the drain
				if phases[i].begin.Do(func() { close(phases[i].due) }); step%third == 0 {
					select {
					case <-phases[i].over:
					case <-t.Context().Done():
					}
				}
			}
		})
	}()
	var stores []string
	for i, r := range c.replicas {
		select {
		case <-phases[i].due:
		case <-finished:
			t.Fatal("the sessions ended early")
		}
		r.restart()
		close(phases[i].over)
		stores = append(stores, r.store)
	}
	for i, got := range <-finished {
		require.Equal(t, want[i], got, "session %d", i)
	}
	for _, r := range c.replicas {
		assert.NotZero(t, r.Metrics()[`gymd_steps_total{env="2048"}`]+r.Metrics()[`gymd_steps_total{env="catch"}`], "%s took no step after its restart", r.name)
		r.Kill()
	}
	requireAllStored(t, stores...)
}

func pythonWithClient(t *testing.T) string {
	peer.DependOn(t, "../../../client/python/src/gymd/*.py")
	t.Setenv("PYTHONPATH", "../../../client/python/src")
	return peer.Python(t)
}

func TestThePythonClientRidesOutARollingRestart(t *testing.T) {
	python := pythonWithClient(t)
	c := startCluster(t, "--drain-timeout", "300ms")
	peer.DependOn(t, "python/rollouts.py")
	t.Setenv("no_proxy", "127.0.0.1")
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), python, "python/rollouts.py", peer.Gymd(t, "2048"), c.url+"/2048")
	cmd.Stderr = &stderr
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	if bufio.NewScanner(stdout).Scan() { // the first rollouts are over, and more are running
		for _, r := range c.replicas {
			r.restart()
		}
	}
	require.NoError(t, stdin.Close())
	require.NoError(t, cmd.Wait(), &stderr)
}

func TestDialPassesOverADrainingReplica(t *testing.T) {
	c := startCluster(t, "--drain-timeout", "5m")
	draining := c.replicas[0]
	post(t, draining.URL+"/reset", "")
	beginDrain(t, draining.Daemon)
	for range c.replicas {
		env, err := client.Dial(t.Context(), c.url)
		require.NoError(t, err)
		require.NoError(t, env.Close())
	}
	const refusals = `gymd_refusals_total{reason="draining"}`
	before := draining.Metrics()[refusals]
	assert.NotZero(t, before)
	t.Run("Python", func(t *testing.T) {
		peer.Run(t, pythonWithClient(t), "-c", "import gymd, sys\nfor _ in range(3): gymd.connect(sys.argv[1]).close()", c.url)
		assert.Greater(t, draining.Metrics()[refusals], before)
	})
}

func TestAKilledReplicaCostsOnlyItsOwnSessions(t *testing.T) {
	c := startCluster(t)
	url, lost := c.url+"/connect4", c.replicas[1]
	var shared []created
	for range c.replicas {
		shared = append(shared, createSession(t, url))
	}
	require.True(t, slices.ContainsFunc(shared, func(s created) bool { return lost.owns(s.ID) }), "round-robin gives each replica one")
	var standard []string
	for range c.replicas {
		const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`
		standard = append(standard, post(t, url+"/mcp", initialize).header.Get("Mcp-Session-Id"))
	}
	require.True(t, slices.ContainsFunc(standard, lost.owns))
	ping := func(id string) response {
		return post(t, url+"/mcp", `{"jsonrpc":"2.0","id":2,"method":"ping"}`, "Mcp-Session-Id", id)
	}
	for _, s := range shared {
		requireMovesUpTo(t, 0, moveInMCP(t, connectMCP(t, s.AgentURL, "2026-07-28"), 0))
	}

	lost.Kill()
	const explanation = "replica r2, which has this session, did not answer"
	requireExplained := func(res response) {
		t.Helper()
		require.Contains(t, res.body, explanation)
		require.Equal(t, http.StatusServiceUnavailable, res.status)
		require.NotEmpty(t, res.header.Get("Retry-After"))
	}
	for _, s := range shared {
		if !lost.owns(s.ID) {
			requireMovesUpTo(t, 1, post(t, url+"/step?session_id="+s.ID, moveOverHTTP(1)).body)
			continue
		}
		for range c.replicas {
			requireExplained(post(t, url+"/step?session_id="+s.ID, moveOverHTTP(6)))
			requireExplained(post(t, s.AgentURL, `{"jsonrpc":"2.0","id":2,"method":"ping"}`))
			assert.Contains(t, post(t, url+"/mcp", moveInDialect(s.ID, 6)).body, explanation)
			assert.Contains(t, dial(t, url+"/mcp").ask(moveInDialect(s.ID, 6)), explanation)
			_, err := client.Dial(t.Context(), url, client.WithSessionID(s.ID))
			assert.ErrorContains(t, err, explanation)
		}
		t.Run("Python", func(t *testing.T) {
			const attach = "import gymd, sys\ntry: gymd.connect(sys.argv[1], session_id=sys.argv[2])\nexcept gymd.ConnectionFailed as e: print(e)"
			assert.Contains(t, peer.Run(t, pythonWithClient(t), "-c", attach, url, s.ID), "the replica that has the session is down")
		})
	}
	for _, id := range standard {
		if res := ping(id); lost.owns(id) {
			requireExplained(res)
		} else {
			assert.Equal(t, http.StatusOK, res.status)
		}
		assert.Equal(t, http.StatusOK, post(t, url+"/reset", "").status, "new sessions go to the others")
	}

	lost.start()
	for _, s := range shared {
		if lost.owns(s.ID) { // the handle alone brings the session back
			requireMovesUpTo(t, 1, moveInMCP(t, connectMCP(t, s.AgentURL, "2026-07-28"), 1))
		}
		requireMovesUpTo(t, 2, moveInMCP(t, connectMCP(t, s.AgentURL, "2025-11-25"), 2))
		requireMovesUpTo(t, 3, post(t, url+"/step?session_id="+s.ID, moveOverHTTP(3)).body)
		requireMovesUpTo(t, 4, dial(t, url+"/ws?session_id="+s.ID).ask(moveOnSocket(4)))
	}
	for _, id := range standard {
		want := http.StatusOK
		if lost.owns(id) {
			want = http.StatusNotFound
		}
		for range c.replicas {
			assert.Equal(t, want, ping(id).status)
		}
	}
}

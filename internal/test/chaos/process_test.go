package chaos_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/internal/test/interop/peer"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

func awaitHealth(t *testing.T, server *peer.Daemon, status int) {
	t.Helper()
	peer.Await(t, func() error {
		res, err := web.Get(server.URL + "/health")
		if err != nil {
			return err
		}
		defer res.Body.Close()
		if res.StatusCode != status {
			return errors.New("/health gives " + res.Status)
		}
		return nil
	})
}

func beginDrain(t *testing.T, server *peer.Daemon) {
	t.Helper()
	server.Signal(syscall.SIGTERM)
	awaitHealth(t, server, http.StatusServiceUnavailable)
}

func TestSIGTERMLetsARunningEpisodeFinish(t *testing.T) {
	store := filepath.Join(t.TempDir(), "episodes.db")
	server := serve(t, "connect4", "--store", store, "--drain-timeout", "5m")
	running, idle := dial(t, server.URL+"/ws"), dial(t, server.URL+"/ws")
	running.ask(moveOnSocket(0))
	beginDrain(t, server)

	refused := post(t, server.URL+"/reset", "")
	assert.Equal(t, http.StatusServiceUnavailable, refused.status)
	assert.Equal(t, "1", refused.header.Get("Retry-After"))
	assert.Regexp(t, "shutting down: try again.*CAPACITY_REACHED", refused.body)

	var last string
	for _, column := range []int{1, 0, 1, 0, 1, 0} {
		last = running.ask(moveOnSocket(column))
	}
	assert.Contains(t, last, `"reward":1.0,"done":true`)
	running.requireClosed(websocket.CloseGoingAway)
	idle.requireClosed(websocket.CloseGoingAway)
	assert.Equal(t, 0, server.Wait().ExitCode())
	assert.NotContains(t, server.Output(), "level=WARN")

	assert.NoFileExists(t, store+"-wal", "the one file must hold it all")
	assert.Equal(t, 1, count(t, store, `SELECT integrity_check = 'ok' FROM pragma_integrity_check`))
	assert.Equal(t, 1, count(t, store, `SELECT count(*) FROM summaries WHERE step_count = 7 AND done AND total_reward = 1`))
}

func TestASecondSignalEndsADrainAtOnce(t *testing.T) {
	server := serve(t, "connect4", "--drain-timeout", "5m")
	post(t, server.URL+"/reset", "")
	beginDrain(t, server)
	server.Signal(syscall.SIGTERM)
	assert.Equal(t, syscall.SIGTERM, server.Wait().Sys().(syscall.WaitStatus).Signal())
}

func TestNoSandboxOutlivesTheServer(t *testing.T) {
	if _, err := os.Stat("/proc/self/stat"); err != nil {
		t.Skip("it finds processes in /proc")
	}
	require.NoError(t, testenv.Sandbox(t, sandbox.Config{}).Close())
	for name, end := range map[string]func(*testing.T, *peer.Daemon){
		"when the time to drain is up": func(t *testing.T, server *peer.Daemon) {
			server.Signal(syscall.SIGTERM)
			assert.Equal(t, 0, server.Wait().ExitCode())
		},
		"after kill -9": func(_ *testing.T, server *peer.Daemon) { server.Kill() },
	} {
		t.Run(name, func(t *testing.T) {
			server := serve(t, "python", "--drain-timeout", "100ms", "--code-timeout", "4m", "--step-timeout", "5m", "--admin-addr", "127.0.0.1:0")
			const run = `{"type":"step","data":{"type":"call_tool","tool_name":"python","arguments":{"code":%q}}}`
			idle, busy := dial(t, server.URL+"/ws"), dial(t, server.URL+"/ws")
			for _, ws := range []socket{idle, busy} {
				require.Contains(t, ws.ask(fmt.Sprintf(run, "6 * 7")), "42")
			}
			require.NoError(t, busy.WriteMessage(websocket.TextMessage, fmt.Appendf(nil, run, "import time; time.sleep(200)")))
			go func() { _, _, _ = idle.ReadMessage() }() // a reader answers the server's close
			go func() { _, _, _ = busy.ReadMessage() }()
			assert.Equal(t, 2.0, server.Metrics()["gymd_sandboxes"])
			family := descendants(server.PID(), liveProcesses())
			require.GreaterOrEqual(t, len(family), 2)

			end(t, server)
			peer.Await(t, func() error {
				live := liveProcesses()
				for _, pid := range family {
					if _, ok := live[pid]; ok {
						return fmt.Errorf("process %d is left", pid)
					}
				}
				return nil
			})
		})
	}
}

// liveProcesses maps each process that is not a zombie to its parent.
func liveProcesses() map[int]int {
	parents := map[int]int{}
	paths, _ := filepath.Glob("/proc/[0-9]*/stat") // the pattern is valid
	for _, path := range paths {
		stat, _ := os.ReadFile(path) // it may have ended
		if fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:])); len(fields) > 1 && fields[0] != "Z" {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			parents[pid], _ = strconv.Atoi(fields[1])
		}
	}
	return parents
}

func descendants(pid int, parents map[int]int) (found []int) {
	for child, parent := range parents {
		if parent == pid {
			found = append(append(found, child), descendants(child, parents)...)
		}
	}
	return found
}

func TestOutOfFileDescriptors(t *testing.T) {
	const limit = 100
	server := peer.StartDaemon(t, "sh", "-c", fmt.Sprintf(`ulimit -n %d && exec "$@"`, limit), "sh", peer.GymdBinary(t),
		"serve", "connect4", "--addr", "127.0.0.1:0", "--admin-addr", "127.0.0.1:0", "--store", filepath.Join(t.TempDir(), "episodes.db"))
	existing := dial(t, server.URL+"/ws")
	requireMovesUpTo(t, 0, existing.ask(moveOnSocket(0)))

	// They send nothing, so without a refusal they and all behind them would wait for 30 s.
	var silent []net.Conn
	for range 3 * limit {
		conn, err := net.Dial("tcp", strings.TrimPrefix(server.URL, "http://"))
		require.NoError(t, err)
		defer conn.Close()
		silent = append(silent, conn)
	}
	var refusal []byte
	peer.Await(t, func() (err error) {
		refusal, err = askAfterAPause(server.URL)
		return err
	})
	assert.Regexp(t, `(?s)^HTTP/1.1 503 .*Retry-After: 1\r.*ulimit -n`, string(refusal))
	requireMovesUpTo(t, 1, existing.ask(moveOnSocket(1)))
	assert.Contains(t, existing.ask(`{"type":"fork"}`), "session_ids")
	assert.Equal(t, 2.0, server.Metrics()[`gymd_steps_total{env="connect4"}`], "an operator can still look")
	assert.Contains(t, server.Output(), "refusing connections")

	for _, conn := range silent {
		require.NoError(t, conn.Close())
	}
	awaitHealth(t, server, http.StatusOK)
	requireMovesUpTo(t, 0, dial(t, server.URL+"/ws").ask(moveOnSocket(0)))
	requireMovesUpTo(t, 2, existing.ask(moveOnSocket(2)))
}

// askAfterAPause fails if the reply comes before the request, since Go's HTTP client would discard it.
func askAfterAPause(url string) ([]byte, error) {
	conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	_ = conn.SetReadDeadline(time.Now().Add(100 * time.Millisecond))
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, errors.New("the server did not wait for the request")
	}
	_ = conn.SetDeadline(time.Now().Add(10 * time.Second))
	if _, err := io.WriteString(conn, "GET /health HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"); err != nil {
		return nil, err
	}
	return io.ReadAll(conn)
}

func TestProfilesAndMetricsStayOnTheAdminAddress(t *testing.T) {
	for mode, metricsStatus := range map[string]int{"simulation": http.StatusOK, "production": http.StatusNotFound} {
		server := serve(t, "echo", "--mode", mode, "--admin-addr", "127.0.0.1:0")
		createSession(t, server.URL)
		assert.Equal(t, 1.0, server.Metrics()[`gymd_sessions{env="echo"}`])
		assert.Contains(t, server.Admin("/debug/pprof/goroutine?debug=1"), "goroutine profile")
		for _, path := range []string{"/debug/pprof/cmdline", "/mcp", "/ws"} {
			assert.Equal(t, http.StatusNotFound, get(t, server.AdminURL+path).status, path)
		}
		for _, base := range []string{server.URL, server.URL + "/echo"} {
			assert.Equal(t, metricsStatus, get(t, base+"/metrics").status, mode)
			assert.Equal(t, http.StatusNotFound, get(t, base+"/debug/pprof/").status, mode)
			assert.Equal(t, http.StatusNotFound, get(t, base+"/debug/pprof/heap").status, mode)
		}
	}
}

func TestTheJSONLogHasNothingElse(t *testing.T) {
	server := serve(t, "connect4", "echo", "--log-format", "json", "--log-level", "debug", "--admin-addr", "127.0.0.1:0",
		"--agent-token", "for-agents", "--drain-timeout", "1ms")
	post(t, server.URL+"/mcp", "not JSON\n", "Authorization", "Bearer for-agents")
	var reply struct{ Result created }
	res := post(t, server.URL+"/mcp", `{"jsonrpc":"2.0","id":1,"method":"openenv/session/create"}`, "Authorization", "Bearer for-agents")
	require.NoError(t, json.Unmarshal([]byte(res.body), &reply))
	requireMovesUpTo(t, 0, post(t, server.URL+"/mcp", moveInDialect(reply.Result.ID, 0), "Authorization", "Bearer for-agents").body)
	server.Signal(syscall.SIGTERM)
	require.Equal(t, 0, server.Wait().ExitCode())

	var messages []string
	for line := range strings.Lines(server.Output()) {
		var entry struct{ Time, Level, Msg string }
		require.NoError(t, json.Unmarshal([]byte(line), &entry), line)
		assert.NotContains(t, []string{entry.Time, entry.Level, entry.Msg}, "", line)
		messages = append(messages, entry.Msg)
	}
	assert.Subset(t, messages, []string{"serving", "metrics and profiles", "draining", "the time to drain is up"})
	assert.NotContains(t, server.Output(), "for-agents")
	assert.NotContains(t, server.Output(), reply.Result.ID)
	assert.NotContains(t, server.Output(), filepath.Base(reply.Result.AgentURL))
}

package interop_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/client"
	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

const memoryExample = "../../../examples/memory/env.yaml"

// installReferenceServers puts mcp-server-memory and mcp-server-filesystem in PATH, as npm install --global would.
func installReferenceServers(t *testing.T) {
	node, modules := peer.Node(t)
	dirs := []string{filepath.Join(modules, ".bin"), filepath.Dir(node), filepath.Dir(peer.Python(t)), os.Getenv("PATH")}
	t.Setenv("PATH", strings.Join(dirs, string(os.PathListSeparator)))
	peer.DependOn(t, "../../../examples/memory/*.*")
	peer.DependOn(t, "../../../examples/memory/start/*")
}

// writeEnvFile makes a folder of files from pairs of name and text, and returns the first one's path.
func writeEnvFile(t *testing.T, pairs ...string) string {
	dir := t.TempDir()
	for i := 0; i < len(pairs); i += 2 {
		path := filepath.Join(dir, pairs[i])
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(pairs[i+1]), 0o600))
	}
	return filepath.Join(dir, pairs[0])
}

// A mountedEpisode is a trainer's session, on the first task.
type mountedEpisode struct {
	*client.Untyped
	t *testing.T
}

func startMountedEpisode(t *testing.T, url string) mountedEpisode {
	trainer, err := client.Dial(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = trainer.Close() })
	e := mountedEpisode{trainer, t}
	e.reset()
	return e
}

func (e mountedEpisode) reset() {
	_, err := e.Reset(e.t.Context(), map[string]any{"task_index": 0, "seed": 1})
	require.NoError(e.t, err)
}

func (e mountedEpisode) try(tool, arguments string) envcore.Result[envcore.CallToolObservation] {
	e.t.Helper()
	res, err := e.Call(e.t.Context(), tool, json.RawMessage(arguments))
	require.NoError(e.t, err)
	return res
}

func (e mountedEpisode) text(tool, arguments string) string {
	e.t.Helper()
	seen := e.try(tool, arguments).Observation
	require.Nil(e.t, seen.Error)
	return seen.Result.Text()
}

func (e mountedEpisode) submit() float64 {
	e.t.Helper()
	res := e.try("submit", `{"answer":"done"}`)
	require.True(e.t, res.Done)
	return *res.Reward
}

func (e mountedEpisode) code(code string) envcore.Result[map[string]any] {
	e.t.Helper()
	res, err := e.Step(e.t.Context(), map[string]any{"type": "code", "code": code})
	require.NoError(e.t, err)
	return res
}

func billingOn(cluster string) string {
	return `{"relations":[{"from":"billing","to":"` + cluster + `","relationType":"runs_on"}]}`
}

func TestTheMemoryExamplePassesTheChecks(t *testing.T) {
	installReferenceServers(t)
	status, report := gymdCheck(t, memoryExample, "--timeout", "10m",
		"--example", `{"type":"call_tool","tool_name":"graph__create_relations","arguments":`+billingOn("south")+`}`,
		"--example", `{"type":"call_tool","tool_name":"graph__open_nodes","arguments":{"names":["billing"]}}`)
	assert.Equal(t, 0, status)
	assert.Empty(t, checksNotPassed(report))
}

func TestMountedMemoryInEpisodesCodeAndTheStore(t *testing.T) {
	installReferenceServers(t)
	store := filepath.Join(t.TempDir(), "episodes.db")
	url := peer.Gymd(t, "echo", memoryExample, "--code-mode", "--store", store) + "/memory"

	first, second := startMountedEpisode(t, url), startMountedEpisode(t, url)
	first.text("graph__delete_relations", billingOn("north"))
	first.text("graph__create_relations", billingOn("south"))
	assert.NotContains(t, second.text("graph__open_nodes", `{"names":["billing"]}`), "south")
	assert.Equal(t, 0.0, second.submit())
	assert.Equal(t, 1.0, first.submit())

	first.reset()
	res := first.code(`
old = graph__open_nodes(["billing"])["relations"]
graph__delete_relations(old)
graph__create_relations([{**old[0], "to": "south"}])
print(old[0]["to"])
_ = submit("done")`)
	assert.Equal(t, "north\n", res.Observation["stdout"], res.Observation)
	assert.Equal(t, new(1.0), res.Reward)

	gymd := peer.GymdBinary(t)
	assert.Contains(t, peer.Run(t, gymd, "episodes", "export", "--store", store, "--format", "chat", "--min-reward", "1"), "graph__create_relations")
	assert.Contains(t, peer.Run(t, gymd, "replay", memoryExample, "--store", store), "3 the same, 0 different")
}

// filesystemEnv notes the ids of gymd and of each server in the file pids.
func filesystemEnv(t *testing.T, more string) (path string, pids func() (gymd int, servers []int)) {
	installReferenceServers(t)
	path = writeEnvFile(t, "files.yaml", `
mcp_servers:
  - server_label: fs
    command: [sh, -c, 'echo $PPID $$ >> pids; exec mcp-server-filesystem "$0"', "${EPISODE_DIR}"]
    episode_files: start
    pool_size: 1
`+more, "start/notes.txt", "as it began")
	return path, func() (gymd int, servers []int) {
		text, err := os.ReadFile(filepath.Join(filepath.Dir(path), "pids"))
		require.NoError(t, err)
		for i, field := range strings.Fields(string(text)) {
			pid, err := strconv.Atoi(field)
			if require.NoError(t, err); i%2 == 0 {
				gymd = pid
			} else {
				servers = append(servers, pid)
			}
		}
		return gymd, servers
	}
}

// assertEnded counts a zombie as ended, since a container's first process may never collect it.
func assertEnded(t *testing.T, pids ...int) {
	require.NotEmpty(t, pids)
	for _, pid := range pids {
		assert.Eventually(t, func() bool {
			state, _ := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output()
			return len(state) == 0 || strings.Contains(string(state), "Z")
		}, time.Minute, 20*time.Millisecond)
	}
}

func TestMountedFilesystemIsIsolatedAndLeavesNothing(t *testing.T) {
	path, pids := filesystemEnv(t, "")
	peer.GymdBinary(t)
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	url := peer.Gymd(t, path, "--drain-timeout", "0")

	const notes = `{"path":"notes.txt"}`
	first, second := startMountedEpisode(t, url), startMountedEpisode(t, url)
	first.text("fs__write_file", `{"path":"notes.txt","content":"changed"}`)
	assert.Equal(t, "changed", first.text("fs__read_text_file", notes))
	assert.Equal(t, "as it began", second.text("fs__read_text_file", notes))
	assert.Equal(t, envcore.ToolExecutionError, second.try("fs__read_text_file", `{"path":"absent.txt"}`).Observation.Error.Type)
	first.reset()
	assert.Equal(t, "as it began", first.text("fs__read_text_file", notes))

	gymd, _ := pids()
	require.NoError(t, syscall.Kill(gymd, syscall.SIGTERM))
	assertEnded(t, gymd)
	_, servers := pids()
	assertEnded(t, servers...)
	left, err := os.ReadDir(scratch)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestMountedFilesystemInProductionAndAfterAKill(t *testing.T) {
	path, pids := filesystemEnv(t, "    allowed_tools: {read_only: true}")
	agent, err := client.DialMCP(t.Context(), peer.Gymd(t, path, "--mode", "production")+"/mcp")
	require.NoError(t, err)
	defer agent.Close()
	result, err := agent.Call(t.Context(), "fs__read_text_file", map[string]any{"path": "notes.txt"})
	require.NoError(t, err)
	assert.Equal(t, "as it began", result.Text())
	_, err = agent.Call(t.Context(), "fs__write_file", map[string]any{"path": "notes.txt", "content": ""})
	assert.ErrorContains(t, err, "fs__write_file")

	gymd, servers := pids()
	require.NoError(t, syscall.Kill(gymd, syscall.SIGKILL))
	assertEnded(t, servers...)
}

func TestAStartThatFailsLeavesNoMountedServer(t *testing.T) {
	for _, c := range []struct{ keys, argument, want string }{
		{"    require_approval: always", "echo", `files.yaml:7: server "fs": require_approval: "create_directory" needs approval, and there is nobody to ask: run gymd on a terminal`},
		{"", "--addr=no-port", "--addr"},
	} {
		path, pids := filesystemEnv(t, c.keys)
		scratch := t.TempDir()
		cmd := exec.CommandContext(t.Context(), peer.GymdBinary(t), "serve", "--addr=127.0.0.1:0", path, c.argument)
		cmd.Env, cmd.SysProcAttr = append(os.Environ(), "TMPDIR="+scratch), &syscall.SysProcAttr{Setsid: true} // so it has no terminal
		out, err := cmd.CombinedOutput()
		require.Error(t, err)
		assert.Contains(t, string(out), c.want)
		_, servers := pids()
		assertEnded(t, servers...)
		left, err := os.ReadDir(scratch)
		require.NoError(t, err)
		assert.Empty(t, left)
	}
}

func TestMountedPythonServer(t *testing.T) {
	peer.DependOn(t, "python/mounted_server.py")
	for transport, route := range map[string]string{"streamable-http": "/mcp", "sse": "/sse"} {
		t.Run(transport, func(t *testing.T) {
			upstream := peer.Start(t, regexp.MustCompile(`^listening at (\S+)`), peer.Python(t), "python/mounted_server.py", transport)[1]
			t.Setenv("COUNTER_URL", upstream+route)
			t.Setenv("MCP_SERVER_URL", upstream)
			t.Setenv("MCP_SSE_ENDPOINT", route)
			path := writeEnvFile(t, "counter.yaml", `
mcp_servers:
  - {type: mcp, server_label: c, server_url: "${COUNTER_URL}", require_approval: never}
tasks: own.csv
reward: {tool: c__grade}
`, "own.csv", "prompt,goal\nReach 100.,100\n", "other.csv", "prompt,goal\nReach 8.,8\n")
			url := peer.Gymd(t, path, "python", "--code-mode", "--tasks", filepath.Join(filepath.Dir(path), "other.csv"))

			first, second := startMountedEpisode(t, url), startMountedEpisode(t, url)
			assert.Equal(t, "6", first.text("c__add", `{"n":6}`))
			assert.Contains(t, first.try("c__add", `{"n":-1}`).Observation.Error.Message, "must not be negative")
			res := second.code(`
print(c__add(2) + 1, sorted(t["name"] for t in list_tools()), "c__grade" in dir())
call_tool("c__grade", goal=1)`)
			assert.Equal(t, "3 ['c__add', 'c__execute', 'get_task', 'submit'] False\n", res.Observation["stdout"])
			assert.Contains(t, res.Observation["stderr"], "there is no tool named")
			assert.Equal(t, 0.75, first.submit())
			assert.Equal(t, 0.25, second.submit())

			assert.Equal(t, "the server got 1+1", startMountedEpisode(t, url+"/python").text("python", `{"code":"1+1"}`))
		})
	}
}

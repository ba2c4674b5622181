package envfile_test

import (
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

func TestAPartThatNeedsLostStateGetsItsWorstValue(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	t.Setenv("SELF", self)
	kind := load(t, `
mcp_servers:
- {server_label: c, command: ["${SELF}"], env: {BE_A_SERVER: 1}, pool_size: 1}
tasks: tasks.jsonl
reward:
  sum:
  - {match: exact, weight: 100}
  - {tool: c__total}
  - {sum: [{tool: c__total}], weight: -10}`)
	require.Equal(t, 100.0, score(t, kind, "Lima"))

	env := start(t, kind)
	require.Contains(t, env.Call("c__run", map[string]any{"code": "exit"}).Observation.Error.Message, "crashed")
	require.Equal(t, new(90.0), env.Call("submit", answer("Lima")).Reward)
}

// blocking has tools that are not async, so each holds up the whole server.
var blocking = files{"server.py": `
import os, socket, sys, time, uvicorn
from mcp.server.fastmcp import FastMCP
server = FastMCP("blocking", log_level="ERROR")

@server.tool()
def work(seconds: float = 0, size: int = 1, crash: bool = False) -> str:
    time.sleep(seconds)
    if crash:
        os._exit(1)
    return "x" * size

if len(sys.argv) == 1:
    server.run()
else:
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"listening at http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    app = server.sse_app() if sys.argv[1] == "sse" else server.streamable_http_app()
    uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=1)).run([listener])
`}

// workBeside makes a call while four other episodes make theirs, which must all succeed.
func workBeside(t *testing.T, kind *envcore.Kind, arguments map[string]any) *envcore.ToolError {
	var all sync.WaitGroup
	defer all.Wait()
	env := start(t, kind)
	for _, other := range []session{start(t, kind), start(t, kind), start(t, kind), start(t, kind)} {
		all.Go(func() {
			for range 3 {
				if res, err := other.TryCall("py__work", map[string]any{"seconds": 0.02}); assert.NoError(t, err) {
					assert.Nil(t, res.Observation.Error)
				}
			}
		})
	}
	return env.Call("py__work", arguments).Observation.Error
}

func TestASharedPythonCommandCostsOneCall(t *testing.T) {
	t.Parallel()
	entry := "mcp_servers:\n- {server_label: py, shared: true, command: [" + peer.Python(t) + ", server.py], call_timeout: "
	require.Equal(t, envcore.ToolTimeout, workBeside(t, load(t, entry+"500ms}", blocking), map[string]any{"seconds": 60}).Type)
	kind := load(t, entry+"1m}", blocking)
	require.Contains(t, workBeside(t, kind, map[string]any{"size": 9 << 20}).Message, "16 MiB")
	require.Contains(t, workBeside(t, kind, map[string]any{"crash": true}).Message, "crashed")
}

func TestAPythonURLThatOneCallBlocksCostsNoOther(t *testing.T) {
	t.Parallel()
	script := strings.TrimSuffix(write(t, "", blocking), "env.yaml") + "server.py"
	for _, route := range []string{"mcp", "sse"} {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			url := peer.Start(t, regexp.MustCompile(`^listening at (\S+)`), peer.Python(t), script, route)[1]
			entry := "mcp_servers:\n- {server_label: py, server_url: '" + url + "/" + route + "', call_timeout: "
			kind := load(t, entry+"400ms}")
			_ = workBeside(t, kind, map[string]any{"seconds": 1.5}) // it may finish or not; the others must
			env := start(t, kind)
			require.Equal(t, envcore.ToolTimeout, env.Call("py__work", map[string]any{"seconds": 1}).Observation.Error.Type)
			require.Nil(t, env.Call("py__work", nil).Observation.Error)
			require.Contains(t, workBeside(t, load(t, entry+"1m}"), map[string]any{"size": 9 << 20}).Message, "16 MiB")
		})
	}
}

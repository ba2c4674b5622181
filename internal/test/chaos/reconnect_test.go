package chaos_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

func TestOpenEnvsSilentReconnectIsNeverGradedOnAnotherTask(t *testing.T) {
	python := peer.Python(t)
	peer.DependOn(t, "python/reconnect.py")
	t.Setenv("no_proxy", "127.0.0.1")
	var rows []byte
	for i := range 50 {
		rows = fmt.Appendf(rows, `{"prompt":"What is %d + 0?","answer":"%[1]d"}`+"\n", i)
	}
	tasks := filepath.Join(t.TempDir(), "tasks.jsonl")
	require.NoError(t, os.WriteFile(tasks, rows, 0o600))

	for flag, why := range map[string]string{"--require-reset=false": "has not shown its task", "--require-reset": "the server has --require-reset"} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			server := serve(t, "math", "--tasks", tasks, flag)
			var stderr strings.Builder
			cmd := exec.CommandContext(t.Context(), python, "python/reconnect.py", server.URL)
			cmd.Stderr = &stderr
			stdin, err := cmd.StdinPipe()
			require.NoError(t, err)
			pipe, err := cmd.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, cmd.Start())
			stdout := bufio.NewReader(pipe)
			if _, err := stdout.ReadString('\n'); err == nil { // it has reset
				server.Kill()
				serve(t, "math", "--tasks", tasks, flag, "--addr", strings.TrimPrefix(server.URL, "http://"))
			}
			require.NoError(t, stdin.Close())
			said, err := io.ReadAll(stdout)
			require.NoError(t, err)
			require.NoError(t, cmd.Wait(), &stderr)
			assert.NotContains(t, string(said), "graded:")
			assert.Contains(t, string(said), why)
			assert.Contains(t, string(said), "after a reset: 1")
		})
	}
}

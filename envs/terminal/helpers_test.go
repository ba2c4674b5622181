package terminal_test

import (
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envs/terminal"
	"github.com/gymd-dev/gymd/internal/load/taskfile"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

type (
	object = map[string]any
	files  = map[string]string
	env    = envtest.Env[object]
	result = envcore.Result[envcore.CallToolObservation]
)

func TestMain(m *testing.M) {
	cache, err := os.MkdirTemp("", "gymd-cache")
	if err == nil {
		err = os.Setenv("GYMD_CACHE", cache)
	}
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(cache)
	testenv.Overlap()
	m.Run()
}

// tryOpen returns the environment as a command with these flags has it.
func tryOpen(t *testing.T, args ...string) (*envcore.Kind, error) {
	t.Helper()
	return openLogged(t, t.Output(), args...)
}

func openLogged(t *testing.T, log io.Writer, args ...string) (*envcore.Kind, error) {
	t.Helper()
	testenv.Terminal(t)
	var tasks taskfile.Flags
	var flags pflag.FlagSet
	tasks.Register(&flags, terminal.Kind)
	require.NoError(t, flags.Parse(args))
	kinds, err := tasks.Apply(t.Context(), []*envcore.Kind{terminal.Kind}, slog.New(slog.NewTextHandler(log, nil)))
	if err != nil {
		return nil, err
	}
	return kinds[0], nil
}

func open(t *testing.T, args ...string) *envcore.Kind {
	t.Helper()
	kind, err := tryOpen(t, args...)
	require.NoError(t, err)
	return kind
}

// onHost opens tasks on the host's system folders.
func onHost(t *testing.T, dir string, args ...string) *envcore.Kind {
	t.Helper()
	return open(t, append([]string{"--tasks", dir, "--image", "host"}, args...)...)
}

// paysForDone is a test.sh that pays 1 if the working folder has a file called done.
const paysForDone = "if [ -e done ]; then echo 1; else echo 0; fi > /logs/verifier/reward.txt\n"

// writeTask makes a task in dir. The given files replace its usual ones.
func writeTask(t *testing.T, dir string, given files) string {
	t.Helper()
	all := files{"instruction.md": "Make a file called done.", "task.toml": "", "tests/test.sh": paysForDone}
	maps.Copy(all, given)
	for name, text := range all {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

// begin starts an episode of a new task.
func begin(t *testing.T, given files, args ...string) *env {
	t.Helper()
	return start(t, onHost(t, writeTask(t, t.TempDir(), given), args...))
}

func start(t *testing.T, kind *envcore.Kind) *env {
	t.Helper()
	e := envtest.New(t, kind)
	e.Reset(object{"task_index": 0})
	return e
}

// call returns the text of a call that must succeed.
func call(t *testing.T, e *env, tool string, arguments object) string {
	t.Helper()
	res := e.Call(tool, arguments)
	require.Nil(t, res.Observation.Error)
	return res.Observation.Result.Text()
}

func bash(t *testing.T, e *env, command string) string {
	t.Helper()
	return call(t, e, "bash", object{"command": command})
}

func submit(t *testing.T, e *env) float64 {
	t.Helper()
	res := e.Call("submit", nil)
	require.True(t, res.Done)
	require.NotNil(t, res.Reward)
	t.Log(res.Metadata)
	return *res.Reward
}

// solve types a task's solution into the policy's shell.
func solve(t *testing.T, e *env, dir string) {
	t.Helper()
	script, err := os.ReadFile(filepath.Join(dir, "solution/solve.sh"))
	require.NoError(t, err)
	require.Equal(t, "[exit code 0]", bash(t, e, string(script)))
}

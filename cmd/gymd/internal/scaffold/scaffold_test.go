package scaffold_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/client"
	"github.com/gymd-dev/gymd/cmd/gymd/internal/scaffold"
	"github.com/gymd-dev/gymd/internal/test/interop/peer"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

func TestMain(m *testing.M) { peer.Main(m) }

func TestANewGoModuleWorksUntouched(t *testing.T) {
	gymd := peer.GymdBinary(t)
	t.Chdir(t.TempDir())
	peer.Run(t, gymd, "new", "my-game")
	t.Chdir("my-game")

	assert.Empty(t, peer.Run(t, "gofmt", "-l", "."))
	if testenv.Full() {
		assert.Contains(t, peer.Run(t, "go", "test", "./..."), "ok")
	}
	peer.Run(t, "go", testenv.Sized([]string{"build", "-ldflags=-w"}, []string{"build"})...)
	url := peer.Serve(t, "./my-game")
	assert.Contains(t, peer.Run(t, gymd, "check", url), " 0 failed, 0 skipped")
}

func TestANewPythonEnvironmentWorksUntouched(t *testing.T) {
	for version, find := range map[string]func(testing.TB) string{"mcp 1": peer.Python, "mcp 2": peer.PythonMCP2} {
		t.Run(version, func(t *testing.T) {
			python, gymd := find(t), peer.GymdBinary(t)
			t.Setenv("PATH", filepath.Dir(python)+":"+os.Getenv("PATH"))
			t.Chdir(t.TempDir())
			peer.Run(t, gymd, "new", "2024", "--python") // YAML would take a bare 2024 for a number
			url := peer.Serve(t, gymd, "serve", "2024/env.yaml")
			assert.Contains(t, peer.Run(t, gymd, "check", url), " 0 failed, 0 skipped")

			env, err := client.Dial(t.Context(), url)
			require.NoError(t, err)
			defer env.Close()
			play := func(seed int) (secret int) {
				start, err := env.Reset(t.Context(), map[string]any{"task_index": 2, "seed": seed})
				require.NoError(t, err)
				assert.Equal(t, "You have 7 guesses.", start.Observation["result"])
				for low, high := 1, 100; ; {
					secret = (low + high) / 2
					res, err := env.Call(t.Context(), "game__guess", map[string]any{"number": secret})
					require.NoError(t, err)
					if res.Done {
						assert.Equal(t, []any{1.0, "won"}, []any{*res.Reward, res.EndReason})
						return secret
					} else if strings.HasPrefix(res.Observation.Result.Text(), "Higher") {
						low = secret + 1
					} else {
						high = secret - 1
					}
				}
			}
			first := play(1)
			assert.Equal(t, first, play(1))
			assert.NotEqual(t, play(1), play(2))
		})
	}
}

func TestABadNameWritesNothing(t *testing.T) {
	for _, name := range []string{"", ".", "..", "../up", "a/b", "Upper", "-x", "x-", "a b", `a"b`, "a\n", "reset", "health", "nul", strings.Repeat("a", 65)} {
		parent := t.TempDir()
		assert.Error(t, scaffold.Go(parent, name, ""), "%q", name)
		written, err := os.ReadDir(parent)
		require.NoError(t, err)
		assert.Empty(t, written, "%q", name)
	}
}

func TestNothingIsOverwritten(t *testing.T) {
	parent := t.TempDir()
	require.NoError(t, scaffold.Go(parent, "game", ""))
	edited := filepath.Join(parent, "game", "env.go")
	require.NoError(t, os.WriteFile(edited, []byte("mine"), 0o666))

	assert.ErrorContains(t, scaffold.Go(parent, "game", ""), "already exists")
	assert.ErrorContains(t, scaffold.Python(parent, "game"), "already exists")
	content, err := os.ReadFile(edited)
	require.NoError(t, err)
	assert.Equal(t, "mine", string(content))
}

func TestAGivenSourceIsCheckedAndUsed(t *testing.T) {
	clone, err := filepath.Abs("../../../..")
	require.NoError(t, err)
	parent := t.TempDir()
	t.Chdir(parent)
	assert.ErrorContains(t, scaffold.Go(parent, "game", "."), "is not gymd's source")

	require.NoError(t, os.Symlink(clone, "my clone"))
	require.NoError(t, scaffold.Go(parent, "game", "my clone"))
	found, err := exec.CommandContext(t.Context(), "go", "list", "-C", "game", "-m", "-f", "{{.Dir}}", "github.com/gymd-dev/gymd").CombinedOutput()
	require.NoError(t, err, "%s", found)
	assert.Equal(t, filepath.Join(parent, "my clone")+"\n", string(found))
}

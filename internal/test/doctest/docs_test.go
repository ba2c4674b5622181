package doctest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

const root = "../../.."

func TestMain(m *testing.M) { peer.Main(m) }

func TestLinksLeadSomewhere(t *testing.T) {
	forEachPage(t, func(t *testing.T, path string, p page) { assert.NoError(t, checkLinks(path, p)) })
}

func TestCommandsAndFlagsExist(t *testing.T) {
	gymd := peer.GymdBinary(t)
	forEachPage(t, func(t *testing.T, _ string, p page) { assert.NoError(t, checkFlags(gymd, p)) })
}

func TestBlocksRun(t *testing.T) {
	forEachPage(t, func(t *testing.T, _ string, p page) { assert.NoError(t, newReader(t).follow(p)) })
}

func TestAWrongPageFails(t *testing.T) {
	for text, want := range map[string]string{
		"[a](nowhere.md)":                                        "nowhere.md",
		"[a](tasks.md#nothing)":                                  "no such heading",
		"Run `gymd episodes lst`.":                               "no such command",
		"<!-- test: skip -->\n```sh\n```":                        "REASON",
		"<!-- test: skip slow -->\n```sh\ngymd serve --mod\n```": "--mod",
		"```sh\ntrue":                                            "never ends",
		"```sh\nfalse | cat\ntrue\n```":                          "exit status 1",
		"```sh\na=7\nexit $a\n```":                               "exit status 7",
		"```sh\ngymd serve nothing\n```":                         "unknown environment",
		"```sh\necho http://127.0.0.1:8000/health\n```":          "no server",
		"```sh\nmake --version\n```":                             "mark the block",
		"```python\n1 / 0\n```":                                  "ZeroDivisionError",
		"```go\nenvcore.Rewrd(ctx, 1)\n```":                      "in no tested Go file",
		"```json\n{\"a\":}\n```":                                 "invalid character",
		"```yaml\nnme: x\n```":                                   "exit status 1",
		"```\nx\n```":                                            "mark the block",
	} {
		p, err := parsePage(text)
		if err == nil {
			err = checkLinks(root+"/docs/wrong.md", p)
		}
		if err == nil {
			err = checkFlags(peer.GymdBinary(t), p)
		}
		if err == nil {
			err = newReader(t).follow(p)
		}
		assert.ErrorContains(t, err, want, text)
	}
}

func forEachPage(t *testing.T, test func(t *testing.T, path string, p page)) {
	t.Helper()
	paths, err := filepath.Glob(root + "/docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, folder := range []string{".", "examples", "examples/kubernetes", "examples/trl", "internal/load/hosted", "internal/test/bench"} {
		paths = append(paths, filepath.Join(root, folder, "README.md"))
	}
	for _, path := range append(paths, root+"/CONTRIBUTING.md") {
		t.Run(strings.TrimPrefix(path, root+"/"), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			p, err := parsePage(string(text))
			require.NoError(t, err)
			test(t, path, p)
		})
	}
}

package peer

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Node returns the program that GYMD_NODE names, and the directory of packages that
// GYMD_NODE_MODULES names. It skips or fails as [Find] does.
func Node(t testing.TB) (program, modules string) {
	t.Helper()
	program = Find(t, "GYMD_NODE", "Node 22 or later")
	modules = Setting(t, "GYMD_NODE_MODULES", "the node_modules that npm ci makes from internal/test/interop/node")
	require.True(t, filepath.IsAbs(modules), "GYMD_NODE_MODULES=%s must be an absolute path: each test runs in its own directory", modules)
	DependOn(t, filepath.Join(modules, ".package-lock.json"))
	return program, modules
}

// NodeScript returns the command line that runs a one-file ES module with the packages of [Node].
// It runs a copy, since Node looks for packages only in the directories above a module.
func NodeScript(t testing.TB, script string) []string {
	t.Helper()
	program, modules := Node(t)
	dir := t.TempDir()
	copied := filepath.Join(dir, filepath.Base(script))
	source, err := os.ReadFile(script)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(copied, source, 0o600))
	require.NoError(t, os.Symlink(modules, filepath.Join(dir, "node_modules")))
	return []string{program, copied}
}

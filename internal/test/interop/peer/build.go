package peer

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

var builds struct {
	sync.Mutex
	dir      string
	binaries map[string]string
}

// Main runs a package's tests and then removes what [Build] made. Call it from TestMain.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "gymd-peer-")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	builds.dir, builds.binaries = dir, map[string]string{}
	m.Run()
}

// Build compiles the command with the given import path, once for all of a package's
// tests, and returns the binary.
func Build(t testing.TB, importPath string) string {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out tests of separate programs")
	}
	builds.Lock()
	defer builds.Unlock()
	require.NotEmpty(t, builds.dir, "peer.Build needs: func TestMain(m *testing.M) { peer.Main(m) }")
	if binary, ok := builds.binaries[importPath]; ok {
		return binary
	}
	folder, err := os.MkdirTemp(builds.dir, "")
	require.NoError(t, err)
	binary := filepath.Join(folder, path.Base(importPath))
	// Unlike go build, go run caches what it links, so the packages' tests share one link.
	goCommand(t, "run", "-buildvcs=false", "-exec", "cp", importPath, binary)
	ownDirs := goCommand(t, "list", "-buildvcs=false", "-deps", "-f", "{{if and .Module .Module.Main}}{{.Dir}}{{end}}", importPath)
	for dir := range strings.Lines(ownDirs) {
		DependOn(t, filepath.Join(strings.TrimSpace(dir), "*"))
	}
	builds.binaries[importPath] = binary
	return binary
}

// goCommand differs from Run in that it keeps the whole environment and adds no deadline,
// since a cold build may be slow.
func goCommand(t testing.TB, args ...string) string {
	t.Helper()
	return outputOf(t, exec.CommandContext(t.Context(), "go", args...))
}

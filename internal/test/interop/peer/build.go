package peer

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"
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
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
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
	if builds.dir == "" {
		t.Fatal("peer.Build needs: func TestMain(m *testing.M) { peer.Main(m) }")
	}
	if binary, ok := builds.binaries[importPath]; ok {
		return binary
	}
	folder := filepath.Join(builds.dir, fmt.Sprint(len(builds.binaries)))
	if err := os.MkdirAll(folder, 0o777); err != nil {
		t.Fatal(err)
	}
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

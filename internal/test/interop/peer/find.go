package peer

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Python returns the interpreter that GYMD_PYTHON names. See [Find].
func Python(t testing.TB) string {
	t.Helper()
	return Find(t, "GYMD_PYTHON", "a Python that has the packages in internal/test/interop/requirements.txt")
}

// PythonMCP2 returns the interpreter that GYMD_PYTHON_MCP2 names. See [Find].
func PythonMCP2(t testing.TB) string {
	t.Helper()
	return Find(t, "GYMD_PYTHON_MCP2", "a Python that has the packages in internal/test/interop/mcp2/requirements.txt")
}

// Find returns the program that a [Setting] names, by absolute path or in PATH.
func Find(t testing.TB, variable, wanted string) string {
	t.Helper()
	name := Setting(t, variable, wanted)
	path, err := exec.LookPath(name)
	if err != nil || !filepath.IsAbs(path) {
		t.Fatalf("%s=%s must be a program in PATH, or the absolute path of one: each test runs in its own directory", variable, name)
	}
	return path
}

// Setting returns an environment variable that the test [Needs]. wanted completes the sentence "set VARIABLE to ...".
func Setting(t testing.TB, variable, wanted string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" {
		Needs(t, fmt.Errorf("set %s to %s", variable, wanted))
	}
	return value
}

// Needs skips a test if something is missing. With GYMD_REQUIRE_PEERS=1 it fails it, so that CI can't pass by skipping.
func Needs(t testing.TB, missing error) {
	t.Helper()
	if missing != nil && os.Getenv("GYMD_REQUIRE_PEERS") == "1" {
		t.Fatalf("GYMD_REQUIRE_PEERS=1, so this test must run: %v", missing)
	} else if missing != nil {
		t.Skipf("this test can't run: %v", missing)
	}
}

// DependOn makes go test drop its cached result when a file that matches pattern changes.
// Without it, go test sees only the files that the test's own process reads.
func DependOn(t testing.TB, pattern string) {
	t.Helper()
	files, _ := filepath.Glob(pattern) // a bad pattern matches nothing
	require.NotEmpty(t, files, "no file matches %s", pattern)
	for _, file := range files {
		_, err := os.Stat(file)
		require.NoError(t, err)
	}
}

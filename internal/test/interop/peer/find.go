package peer

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// requireVariable turns a missing peer from a skip into a failure, so that CI can't pass by skipping.
const requireVariable = "GYMD_REQUIRE_PEERS"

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

// Find returns the program that an environment variable names, by absolute path or in PATH.
// If the variable is empty it skips the test, or fails it when GYMD_REQUIRE_PEERS=1.
// wanted completes the sentence "set VARIABLE to ...".
func Find(t testing.TB, variable, wanted string) string {
	t.Helper()
	name := setting(t, variable, wanted)
	path, err := exec.LookPath(name)
	if err != nil || !filepath.IsAbs(path) {
		t.Fatalf("%s=%s must be a program in PATH, or the absolute path of one: each test runs in its own directory", variable, name)
	}
	return path
}

func setting(t testing.TB, variable, wanted string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" && os.Getenv(requireVariable) == "1" {
		t.Fatalf("%s=1, so set %s to %s", requireVariable, variable, wanted)
	} else if value == "" {
		t.Skipf("to run this test, set %s to %s", variable, wanted)
	}
	return value
}

// DependOn makes go test drop its cached result when a file that matches pattern changes.
// Without it, go test sees only the files that the test's own process reads.
func DependOn(t testing.TB, pattern string) {
	t.Helper()
	files, err := filepath.Glob(pattern)
	if err != nil || len(files) == 0 {
		t.Fatalf("no file matches %s", pattern)
	}
	for _, file := range files {
		if _, err := os.Stat(file); err != nil {
			t.Fatal(err)
		}
	}
}

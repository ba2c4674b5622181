package testenv

import (
	"os"
	"testing"
)

// MathPython returns an interpreter that has math-verify, for envtest.WithPython or --python.
// Without GYMD_PYTHON it skips the test, or fails it if GYMD_REQUIRE_PEERS=1.
func MathPython(t testing.TB) string {
	t.Helper()
	python := os.Getenv("GYMD_PYTHON")
	if why := "set GYMD_PYTHON to a Python that has math-verify"; python == "" && os.Getenv("GYMD_REQUIRE_PEERS") == "1" {
		t.Fatal(why)
	} else if python == "" {
		t.Skip(why)
	}
	return python
}

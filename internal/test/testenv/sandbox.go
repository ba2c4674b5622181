package testenv

import (
	"os"
	"testing"

	"github.com/gymd-dev/gymd/envcore/sandbox"
)

// Sandbox starts a sandbox that ends with the test. On a machine that can't have one it
// skips the test, or fails it if GYMD_REQUIRE_PEERS=1.
func Sandbox(t testing.TB, config sandbox.Config) *sandbox.Sandbox {
	t.Helper()
	box, err := sandbox.New(config)
	if err != nil && os.Getenv("GYMD_REQUIRE_PEERS") == "1" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { _ = box.Close() })
	return box
}

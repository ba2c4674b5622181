package testenv

import (
	"os"
	"sync"
	"testing"

	"github.com/gymd-dev/gymd/internal/process/shell"
)

var confinesShells = sync.OnceValue(func() error {
	host, err := shell.Open()
	if err != nil {
		return err
	}
	return host.Close()
})

// Terminal skips a test on a machine that can't confine a shell, or fails it if GYMD_REQUIRE_PEERS=1.
func Terminal(t testing.TB) {
	t.Helper()
	if err := confinesShells(); err != nil && os.Getenv("GYMD_REQUIRE_PEERS") == "1" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
}

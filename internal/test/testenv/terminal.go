package testenv

import (
	"sync"
	"testing"

	"github.com/gymd-dev/gymd/internal/process/shell"
	"github.com/gymd-dev/gymd/internal/test/interop/peer"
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
	peer.Needs(t, confinesShells())
}

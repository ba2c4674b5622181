package testenv

import (
	"sync"
	"testing"

	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

// pythons has the interpreter that was found for each tier. The search costs more than the start.
var pythons sync.Map

// Sandbox starts a sandbox that ends with the test. On a machine that can't have one it
// skips the test, or fails it if GYMD_REQUIRE_PEERS=1.
func Sandbox(t testing.TB, config sandbox.Config) *sandbox.Sandbox {
	t.Helper()
	search := config.Python == ""
	if found, ok := pythons.Load(config.Tier); ok && search {
		config.Python = found.(string)
	}
	box, err := sandbox.New(config)
	peer.Needs(t, err)
	if search {
		pythons.Store(config.Tier, box.Python())
	}
	t.Cleanup(func() { _ = box.Close() })
	return box
}

package interop_test

import (
	"testing"

	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

func TestMain(m *testing.M) { peer.Main(m) }

// startOpenEnv serves twins of echo and connect4 with OpenEnv, and returns the base URL.
// It takes gymd's --mode and --max-sessions.
func startOpenEnv(t *testing.T, flags ...string) string {
	t.Helper()
	peer.DependOn(t, "python/*.py")
	return peer.Serve(t, peer.Python(t), append([]string{"python/openenv_server.py"}, flags...)...)
}

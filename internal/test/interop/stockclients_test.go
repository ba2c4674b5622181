package interop_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

func TestOpenEnvClientsWorkAgainstGymd(t *testing.T) {
	python := peer.Python(t)
	peer.DependOn(t, "python/*.py")
	t.Log(peer.Run(t, python, "-m", "pytest", "python", "-q", "-p", "no:cacheprovider",
		"--simulation-url="+peer.Gymd(t, "echo", "catch", "connect4"),
		"--production-url="+peer.Serve(t, peer.Build(t, "github.com/gymd-dev/gymd/examples/counter"), "--mode", "production"),
		"--one-slot-url="+peer.Gymd(t, "--max-sessions", "1"),
	))
}

func TestOpenEnvValidatePasses(t *testing.T) {
	python := peer.Python(t)
	url := peer.Gymd(t, "echo", "catch")
	for name, base := range map[string]string{"tools at the root": url, "plain actions under a name": url + "/catch"} {
		t.Run(name, func(t *testing.T) {
			out := peer.Run(t, python, "-m", "openenv.cli", "validate", "--json", "--url", base)
			var report struct {
				Passed bool
				Mode   string
			}
			require.NoError(t, json.Unmarshal([]byte(out), &report), out)
			assert.True(t, report.Passed, out)
			assert.Equal(t, "simulation", report.Mode, out)
		})
	}
}

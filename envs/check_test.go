package envs_test

import (
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/envs"
	"github.com/gymd-dev/gymd/envs/terminal"
	"github.com/gymd-dev/gymd/internal/check"
	"github.com/gymd-dev/gymd/internal/check/remote"
	"github.com/gymd-dev/gymd/internal/test/testenv"
	"github.com/gymd-dev/gymd/server"
)

// checked leaves out terminal, whose checks start a hundred machines. The test of its audit runs them.
func checked() []*envcore.Kind {
	return slices.DeleteFunc(envs.All(), func(kind *envcore.Kind) bool { return kind == terminal.Kind })
}

func TestEveryEnvironmentPassesTheChecks(t *testing.T) {
	if testing.Short() {
		t.Skip("-short leaves this to the checks over a socket")
	}
	for _, kind := range checked() {
		t.Run(kind.Name(), func(t *testing.T) {
			t.Parallel()
			opts := envtest.CheckOptions{Logf: t.Logf}
			if kind.Spec().RunsCode {
				testenv.Heavy(t)
				opts.Executor = testenv.Sandbox(t, sandbox.Config{})
			}
			require.NoError(t, envtest.Check(t.Context(), kind, opts))
		})
	}
}

func TestEveryEnvironmentPassesTheChecksOverASocket(t *testing.T) {
	testenv.Heavy(t)
	for _, kind := range checked() {
		t.Run(kind.Name(), func(t *testing.T) {
			t.Parallel()
			if kind.Spec().RunsCode {
				testenv.Sandbox(t, sandbox.Config{}) // skips where the server could not start its own
			}
			handler, err := server.New(server.Config{}, kind)
			require.NoError(t, err)
			listener := httptest.NewServer(handler)
			defer listener.Close()
			defer handler.Close()

			report, err := remote.Run(t.Context(), listener.URL, "", check.Options{Seed: 1})
			require.NoError(t, err)
			assert.Empty(t, report.Findings, "%s", report)
			assert.Contains(t, report.Checks, check.Verdict{Check: "isolation", Status: check.Passed})
		})
	}
}

// The Go of docs/mounting.md.
package main

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envcore/mount"
	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

const orbit = `from mcp.server.fastmcp import FastMCP
server = FastMCP("orbit")
server.add_tool(lambda: "7", "get_release")
server.run()
`

type Releases struct{ envcore.MCPEnvironment }

func (*Releases) Reset(context.Context, envcore.ResetOptions) (res envcore.Result[envcore.Empty], _ error) {
	return res, nil
}

func withReleases(ctx context.Context, use func(*envcore.Kind)) error {
	m, err := mount.Open(ctx, mount.Options{}, mount.Server{Label: "orbit", Command: []string{"python3", "server.py"}})
	if err != nil {
		return err
	}
	defer m.Close()
	kind, err := envcore.Define(envcore.Zero[Releases], envcore.Spec{Name: "releases", Tools: m.Tools()})
	if err == nil {
		use(kind)
	}
	return err
}

func TestTheMountedToolIsCalled(t *testing.T) {
	t.Setenv("PATH", filepath.Dir(peer.Python(t))+":"+os.Getenv("PATH"))
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("server.py", []byte(orbit), 0o600))
	require.NoError(t, withReleases(t.Context(), func(kind *envcore.Kind) {
		assert.Equal(t, "7", envtest.New(t, kind).Call("orbit__get_release", nil).Observation.Result.Text())
	}))
}

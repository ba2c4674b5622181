package interop_test

import (
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/test/interop/peer"
	"github.com/gymd-dev/gymd/internal/test/testenv"
	"github.com/gymd-dev/gymd/server"
)

const pythonClient = "../../../client/python"

func TestThePythonClient(t *testing.T) {
	python := peer.Python(t)
	for _, files := range []string{"/pyproject.toml", "/src/gymd/*.py", "/tests/*.py"} {
		peer.DependOn(t, pythonClient+files)
	}
	peer.DependOn(t, "../../load/hosted/testdata/gymnasium/*.py")
	t.Log(peer.Run(t, python, "-m", "pytest", pythonClient+"/tests", "-q", "-p", "no:cacheprovider",
		"--gymd="+peer.GymdBinary(t),
		"--lab-url="+serveLabForPython(t),
		"--openenv-url="+startOpenEnv(t),
	))
}

func TestThePythonBenchmarkRuns(t *testing.T) {
	const program = "../bench/python/vector.py"
	python := peer.Python(t)
	peer.DependOn(t, program)
	peer.DependOn(t, pythonClient+"/src/gymd/*.py")
	t.Setenv("PYTHONPATH", pythonClient+"/src")
	out := peer.Run(t, python, program, peer.GymdBinary(t), "--seconds=0.01", "--rounds=1", "--sessions=2")
	assert.Regexp(t, `\| gymd, vector of 2 \| [1-9]`, out)
}

// serveLabForPython has a step timeout that the tests can wait for, and that outlasts their silence_timeout.
func serveLabForPython(t *testing.T) string {
	t.Helper()
	kind := testenv.New(t, func(spec *envcore.Spec) { spec.Tools = append(spec.Tools, testenv.Factorial) }).Kind
	lab, err := server.New(server.Config{StepTimeout: 3 * time.Second}, kind)
	require.NoError(t, err)
	listener := httptest.NewServer(lab)
	t.Cleanup(func() {
		assert.NoError(t, lab.Close())
		listener.Close()
	})
	return listener.URL
}

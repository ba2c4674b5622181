package interop_test

import (
	"testing"

	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

func TestHostedClassesPlayAsOnOpenEnvsServer(t *testing.T) {
	t.Parallel()
	python := peer.Python(t)
	peer.DependOn(t, "testdata/hosted/*.py")
	peer.DependOn(t, "../../load/hosted/python/*.py")
	t.Log(peer.Run(t, python, "-m", "pytest", "testdata/hosted", "-q", "-p", "no:cacheprovider", "--gymd", peer.GymdBinary(t)))
}

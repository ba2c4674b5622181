package interop_test

import (
	"testing"

	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

func TestVerifiersAndTransformersReadGymdsSchemas(t *testing.T) {
	python := peer.Find(t, "GYMD_PYTHON_TRAINERS", "a Python that has the packages in internal/test/interop/trainers/requirements.txt")
	peer.DependOn(t, "trainers/*.py")
	peer.DependOn(t, pythonClient+"/src/gymd/*.py")
	t.Setenv("PYTHONPATH", pythonClient+"/src")
	t.Log(peer.Run(t, python, "-m", "pytest", "trainers", "-q", "-p", "no:cacheprovider",
		"--url="+peer.Gymd(t, "wordle", "catch", "connect4", "shop", "--require-reset"),
		"--math-url="+peer.Gymd(t, "math", "--tasks", "../../../examples/trl/sums.csv", "--require-reset"),
	))
}

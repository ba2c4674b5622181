package server_test

import (
	"bytes"
	"log/slog"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envcore/rubric"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/internal/test/interop/peer"
	"github.com/gymd-dev/gymd/internal/test/testenv"
	"github.com/gymd-dev/gymd/server"
)

// kindWithAnswer has rubric.Math within every other kind of part, and the answer in its last task.
func kindWithAnswer(t *testing.T, answer string) *envcore.Kind {
	return testenv.New(t, func(spec *envcore.Spec) {
		math := rubric.Named("correct", rubric.Math(rubric.Argument("fail", "how")))
		spec.Rubric = rubric.Sum(rubric.FailedCall(), rubric.Sequence(rubric.Discounted(1, rubric.Gate(1, rubric.Weight(2, math)))))
		spec.Tasks = &envcore.TaskSpec{Splits: []envcore.Split{
			envcore.SplitOf("train", []envcore.Task{{Prompt: "?", Answer: "1"}}),
			envcore.SplitOf("test", []envcore.Task{{Prompt: "?", Answer: "0.5"}, {Prompt: "?", Answer: answer}}),
		}}
	}).Kind
}

// startLog starts a server and closes it.
func startLog(config server.Config, python string, kind *envcore.Kind) (string, error) {
	var log bytes.Buffer
	config.Logger, config.Sandbox = slog.New(slog.NewTextHandler(&log, nil)), sandbox.Config{Python: python}
	s, err := server.New(config, kind)
	if err == nil {
		err = s.Close()
	}
	return log.String(), err
}

func TestNumbersNeedNoPython(t *testing.T) {
	log, err := startLog(server.Config{}, "/no/python", kindWithAnswer(t, `\frac{1}{2}`))
	require.NoError(t, err)
	assert.Contains(t, log, "only numbers and choices are graded")
}

func TestASymbolicReferenceNeedsMathVerifyAtTheStart(t *testing.T) {
	t.Parallel()
	python, bare, kind := peer.Python(t), t.TempDir(), kindWithAnswer(t, `2\pi`)
	require.NoError(t, exec.Command(python, "-m", "venv", "--without-pip", bare).Run())
	bare += "/bin/python"
	install := bare + " -m pip install math-verify==0.9.0"

	_, err := startLog(server.Config{}, bare, kind)
	assert.ErrorContains(t, err, "`2\\pi` (task 1 of test)")
	assert.ErrorContains(t, err, install)
	assert.ErrorContains(t, envtest.Check(t.Context(), kind, envtest.CheckOptions{Python: bare}), install)

	_, err = startLog(server.Config{Mode: envcore.Production}, bare, kind)
	assert.NoError(t, err, "production mode grades nothing")

	log, err := startLog(server.Config{}, python, kind)
	require.NoError(t, err)
	assert.Contains(t, log, "graded by math-verify")
	assert.Contains(t, log, "version=0.9.0")
}

package main

import (
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/test/testenv"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == serveArgument {
		serve(os.Args[2:])
		return
	}
	m.Run()
}

func TestEveryContestRuns(t *testing.T) {
	testenv.Heavy(t)
	if runtime.GOOS != "linux" {
		t.Skip("CPU time is read as on Linux")
	}
	for _, c := range contests(3, 1) {
		small, large, err := c.measure(t.Context(), 1)
		require.NoError(t, err, c.name)
		assert.Positive(t, min(small, large), c.name)
	}
}

func TestAWrongReplyEndsTheRun(t *testing.T) {
	p, err := startPlayer(t.Context(), load{sessions: 1, episodeSteps: 2})
	require.NoError(t, err)
	defer p.stop()
	p.episodeSteps++ // the server still ends them after two
	_, err = p.costOfAStep(t.Context(), 1)
	assert.ErrorContains(t, err, `has no "done":false`)
}

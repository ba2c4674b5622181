package train_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

func TestMain(m *testing.M) { peer.Main(m) }

func TestLearnsCatch(t *testing.T) {
	python := peer.Python(t)
	peer.DependOn(t, "train.py")
	out := peer.Run(t, python, "train.py", "--url", peer.Gymd(t, "catch"))

	var rewards []float64
	for line := range strings.Lines(out) {
		_, number, _ := strings.Cut(strings.TrimSpace(line), "mean reward ")
		reward, err := strconv.ParseFloat(number, 64)
		require.NoError(t, err, line)
		rewards = append(rewards, reward)
	}
	require.NotEmpty(t, rewards)
	assert.InDelta(t, -0.6, rewards[0], 0.25, "chance catches one ball in five")
	assert.Greater(t, rewards[len(rewards)-1], 0.9, out)
}

package hosted_test

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/internal/load/hosted"
	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

// dealer returns a function that opens a session, and gives its first observation for each seed in turn.
func dealer(t *testing.T, id string) func(seeds ...int) []any {
	host, err := hosted.Start(t.Context(), hosted.Config{
		Target: "gymnasium:shuffled:" + id, Python: peer.Python(t), Dir: "testdata/gymnasium",
		Env: map[string]string{"PYTHONDONTWRITEBYTECODE": "1"}, Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, host.Close()) })
	kind, err := host.Define(envcore.Spec{})
	require.NoError(t, err)
	return func(seeds ...int) (cards []any) {
		env := envtest.New(t, kind)
		for _, seed := range seeds {
			cards = append(cards, env.Reset(map[string]any{"seed": seed}).Observation)
		}
		return cards
	}
}

func TestWhatAConstructorDrawsFollowsTheSeed(t *testing.T) {
	t.Parallel()
	deal := dealer(t, "Shuffled-v0")
	cards := deal(1, 2, 1)
	assert.NotEqual(t, cards[0], cards[1])
	assert.Equal(t, cards[0], cards[2])
	assert.Equal(t, cards[1:2], deal(2))
}

func TestAConstructorWithItsOwnSeedGoesOnThroughItsDeck(t *testing.T) {
	t.Parallel()
	cards := dealer(t, "SelfSeeded-v0")(1, 2)
	assert.NotEqual(t, cards[0], cards[1])
}

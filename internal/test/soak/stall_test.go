package soak_test

import (
	"context"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/test/testenv"
)

// A client that has stopped reading is stuck on a small reply, which the budget doesn't see.
// The large requests behind it must not keep the budget until the idle timeout.
func TestAStalledEventStreamGivesUpTheBudget(t *testing.T) {
	testenv.Heavy(t)
	server := startServer(t, "--max-buffered", "16MiB")
	s, err := openEventStream(t.Context(), server.URL)
	require.NoError(t, err)
	id := 1
	for ; id <= 200; id++ { // more than the kernel buffers
		require.Equal(t, http.StatusAccepted, s.post(callJSON(id, filler[:20_000])))
	}
	for s.post(callJSON(id, filler[:mebibyte])) == http.StatusAccepted {
		id++
	}
	require.NoError(t, patiently(func(ctx context.Context) error { return echoLarge(ctx, server.URL, 2*mebibyte) }))
	require.NotZero(t, server.Metrics()[slowPeersCut])
}

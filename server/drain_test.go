package server_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/server"
)

func TestADrainWaitsForRunningEpisodesAndStartsNoOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startOnPipes(t, server.Config{})
		running, finished, unused := r.dial("/ws"), r.dial("/ws"), r.dial("/ws")
		running.ask(step("add", `{"n":1}`))
		finished.ask(step("finish", "{}"))
		overHTTP := r.request("POST /reset", "").text("session_id")
		drained := make(chan error, 1)
		go func() { drained <- r.server.Drain(t.Context()) }()
		synctest.Wait()

		assert.Equal(t, 503, r.request("GET /health", "").status)
		for _, refused := range []response{r.request("POST /reset", ""), r.request("POST /reset?session_id="+overHTTP, ""), r.post("/mcp", initialize)} {
			assert.Equal(t, 503, refused.status)
			assert.Equal(t, "1", refused.header.Get("Retry-After"))
		}
		late := r.dial("/ws")
		assert.Equal(t, 1.0, late.ask(resetMessage).at("data.retry_after_s"))
		assert.Equal(t, websocket.CloseTryAgainLater, late.closeCode())
		assert.Equal(t, "CAPACITY_REACHED", finished.ask(resetMessage).at("data.code"))
		assert.Equal(t, "CAPACITY_REACHED", running.ask(`{"type":"fork"}`).at("data.code"))

		assert.Equal(t, true, running.ask(step("finish", "{}")).at("data.done"))
		time.Sleep(time.Minute)
		assert.Empty(t, drained)
		assert.Equal(t, 200, r.request("POST /step?session_id="+overHTTP, `{"action":{"tool_name":"finish"}}`).status)
		require.NoError(t, <-drained)

		go func() { drained <- r.server.Close() }()
		for _, ws := range []socket{running, finished, unused} {
			assert.Equal(t, websocket.CloseGoingAway, ws.closeCode())
		}
		require.NoError(t, <-drained)
	})
}

func TestADrainEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startOnPipes(t, server.Config{})
		r.request("POST /reset", "")
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()
		assert.ErrorContains(t, r.server.Drain(ctx), "1 episodes")
	})
}

func TestASessionThatWillBeRecoveredGoesOnDuringADrain(t *testing.T) {
	r := start(t, stored(t))
	resumable, plain := r.dial("/ws"), r.dial("/ws")
	resumable.ask(sessionMessage)
	plain.ask(step("finish", "{}"))
	require.NoError(t, r.server.Drain(t.Context()))
	assert.Equal(t, "observation", resumable.ask(resetMessage).at("type"))
	assert.Len(t, resumable.fork(`{"n":2}`), 2)
	assert.Equal(t, "CAPACITY_REACHED", plain.ask(resetMessage).at("data.code"))
	r.stop(resumable, plain)
}

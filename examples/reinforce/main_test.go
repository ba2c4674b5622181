package main

import (
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envs/catch"
	"github.com/gymd-dev/gymd/internal/test/testenv"
	"github.com/gymd-dev/gymd/server"
)

func TestLearnsCatchTheSameWayEachTime(t *testing.T) {
	if testing.Short() {
		t.Skip("-short leaves out training")
	}
	handler, err := server.New(server.Config{}, catch.Kind)
	require.NoError(t, err)
	defer handler.Close()
	local := httptest.NewServer(handler)
	defer local.Close()
	learningCurve := func() (rewards []float64) {
		require.NoError(t, train(t.Context(), local.URL, 1, func(_ int, reward float64) { rewards = append(rewards, reward) }))
		return rewards
	}

	rewards := learningCurve()
	assert.InDelta(t, -0.6, rewards[0], 0.25, "chance catches one ball in five")
	assert.Greater(t, rewards[batches-1], 0.9)
	if testenv.Full() {
		assert.Equal(t, rewards, learningCurve())
	}
}

package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envs/catch"
	"github.com/gymd-dev/gymd/internal/engine"
)

func TestEveryEpisodeForks(t *testing.T) {
	for _, who := range forkContenders(nil) {
		_, err := who.episode.timeForks(t.Context(), 2, 3)
		require.NoError(t, err, who.name)
	}
}

func TestACopyThatDiffersIsCaught(t *testing.T) {
	var sessions []*engine.Session
	for _, action := range []string{`{"action_id":0}`, `{"action_id":2}`} {
		s := engine.NewSession(catch.Kind, engine.Options{})
		t.Cleanup(func() { require.NoError(t, s.Close()) })
		_, err := step(t.Context(), s, action)
		require.NoError(t, err)
		sessions = append(sessions, s)
	}
	require.ErrorContains(t, checkSameReply(t.Context(), sessions, `{"action_id":1}`), "a copy answered")
}

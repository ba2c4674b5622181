package store

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/engine/journal"
)

func TestAHandleLastsUntilTheNextResetInWhateverOrderTheyAreKept(t *testing.T) {
	store, _ := openNew(t)
	sessionOf := func(handle string) string {
		id, err := store.SessionOf(handle)
		require.NoError(t, err)
		return id
	}
	s := store.NewSession(SessionInfo{ID: "id"})
	recordReset := func(count int) {
		reset := event(journal.Reset, false)
		reset.Resets = count
		record(t, s, reset)
	}

	require.NoError(t, s.KeepHandle("first", 0))
	recordReset(0) // one that nobody asked for
	assert.Equal(t, "id", sessionOf("first"))
	recordReset(1)
	assert.Empty(t, sessionOf("first"))

	require.NoError(t, s.KeepHandle("late", 0))
	assert.Empty(t, sessionOf("late"))
	require.NoError(t, s.KeepHandle("second", 1))
	require.NoError(t, s.KeepHandle("late", 0))
	assert.Equal(t, "id", sessionOf("second"))

	require.NoError(t, s.KeepHandle("early", 2)) // a reset that faults is counted before it is recorded
	recordReset(2)
	assert.Equal(t, "id", sessionOf("early"))
}

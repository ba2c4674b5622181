package store

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/engine/journal"
)

func TestAHandleThatIsKeptLateDoesNotOutliveItsReset(t *testing.T) {
	store, _ := openNew(t)
	sessionOf := func(handle string) string {
		id, err := store.SessionOf(handle)
		require.NoError(t, err)
		return id
	}
	s, reset := store.NewSession(SessionInfo{ID: "id"}), event(journal.Reset, false)
	reset.Request = []byte("{}")

	require.NoError(t, s.KeepHandle("first"))
	record(t, s, reset)
	require.NoError(t, s.KeepHandle("first"))
	assert.Empty(t, sessionOf("first"))

	require.NoError(t, s.KeepHandle("second"))
	require.NoError(t, s.DropHandle("first"))
	assert.Equal(t, "id", sessionOf("second"))
	require.NoError(t, s.DropHandle("second"))
	assert.Empty(t, sessionOf("second"))
}

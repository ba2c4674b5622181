package session

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/store"
	"github.com/gymd-dev/gymd/internal/test/testenv"
	"github.com/gymd-dev/gymd/server/internal/metrics"
)

// openStored returns a table with a store, and a session that is held until the test ends.
func openStored(t *testing.T) (*store.Store, *Table, *Session) {
	db, err := store.Open(filepath.Join(t.TempDir(), "gymd.db"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	kind := testenv.New(t).Kind
	env := &Env{Kind: kind, Spec: kind.Spec()}
	table := NewTable(Config{Envs: []*Env{env}, MaxSessions: 1, IdleTimeout: time.Hour, Store: db, Metrics: metrics.New()})
	t.Cleanup(func() { _ = table.Close() })
	s, refused := table.Open(Caller{Env: env, Role: Trainer}, FromReset)
	require.Nil(t, refused)
	t.Cleanup(func() { table.Release(s) })
	return db, table, s
}

func TestAnEndedSessionRefusesRequestsBeforeItsInstanceHasClosed(t *testing.T) {
	_, table, s := openStored(t)
	table.mu.Lock() // which keeps the instance from closing
	defer table.mu.Unlock()
	table.endLocked(s)
	_, err := s.Do(t.Context(), engine.Request{Op: engine.OpState})
	require.Error(t, err)
	assert.Equal(t, envcore.CodeSession, AsError(err).Code)
}

func TestARequestThatAShutdownOvertakesLeavesTheStoredHandleAlone(t *testing.T) {
	db, table, s := openStored(t)
	handle, refused := table.Share(s, true)
	require.Nil(t, refused)

	_ = table.Close() // it fails only on a machine that is too slow
	_, refused = table.Share(s, true)
	id, err := db.SessionOf(handle)
	require.NoError(t, err)
	assert.Equal(t, s.ID, id)
	require.NotNil(t, refused)
	assert.Equal(t, envcore.ReasonDraining, refused.Reason)
}

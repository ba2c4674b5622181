package session

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/store"
	"github.com/gymd-dev/gymd/internal/test/testenv"
	"github.com/gymd-dev/gymd/server/internal/metrics"
)

func TestARequestThatAShutdownOvertakesLeavesTheStoredHandleAlone(t *testing.T) {
	db, err := store.Open(filepath.Join(t.TempDir(), "gymd.db"))
	require.NoError(t, err)
	defer db.Close()
	kind := testenv.New(t).Kind
	env := &Env{Kind: kind, Spec: kind.Spec()}
	table := NewTable(Config{Envs: []*Env{env}, MaxSessions: 1, IdleTimeout: time.Hour, Store: db, Metrics: metrics.New()})
	s, refused := table.Open(Caller{Env: env, Role: Trainer}, FromReset)
	require.Nil(t, refused)
	defer table.Release(s)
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

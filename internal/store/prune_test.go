package store

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/engine/journal"
)

var future = time.Now().AddDate(100, 0, 0)

// everything prunes all that may be pruned.
var everything = PruneOptions{Filter: Filter{Before: future}, StaleBefore: future}

func prune(t *testing.T, path string, opts PruneOptions) Pruned {
	dry, before := opts, ids(t, path, Filter{})
	dry.DryRun = true
	foretold, err := Prune(t.Context(), path, dry)
	require.NoError(t, err)
	require.Equal(t, before, ids(t, path, Filter{}), "a dry run deletes nothing")
	pruned, err := Prune(t.Context(), path, opts)
	require.NoError(t, err)
	assert.Equal(t, foretold, pruned)
	return pruned
}

func TestPruneNeedsAFilter(t *testing.T) {
	_, err := Prune(t.Context(), fixture(t), PruneOptions{StaleBefore: future})
	assert.ErrorContains(t, err, "needs a filter")
}

func TestPruneKeepsARecoverableSessionUntilItIsStale(t *testing.T) {
	path := fixture(t)
	_, entries := read(t, path, Filter{ID: 2})
	assert.Equal(t, Pruned{InUse: 1}, prune(t, path, PruneOptions{Filter: Filter{ID: 1}}))
	assert.Equal(t, Pruned{Episodes: 1, Sessions: 1}, prune(t, path, PruneOptions{Filter: Filter{ID: 1}, StaleBefore: future}))
	assert.Equal(t, []int64{2, 3}, ids(t, path, Filter{}))
	_, after := read(t, path, Filter{ID: 2})
	assert.Equal(t, entries, after, "the fork outlives its parent")
}

func TestPruneSparesAllThatARunningServerHolds(t *testing.T) {
	s, path := openNew(t)
	for _, id := range []string{"recovered", "abandoned"} {
		record(t, s.NewSession(SessionInfo{ID: id}), event(journal.Reset, false))
	}
	require.NoError(t, s.Close())

	s = open(t, path)
	_, err := s.Load("recovered")
	require.NoError(t, err)
	record(t, s.NewSession(SessionInfo{ID: "may fork its last state"}), event(journal.Reset, false), event(journal.Step, true))
	unlisted := s.NewSession(SessionInfo{})
	for range pageSize + 1 {
		record(t, unlisted, event(journal.Reset, false), event(journal.Step, true))
	}
	record(t, unlisted, event(journal.Reset, false))

	assert.Equal(t, Pruned{Episodes: pageSize + 2, Sessions: 1, InUse: 3}, prune(t, path, everything))
	record(t, unlisted, event(journal.Step, true))
	assert.Equal(t, []int64{1, 3, unlisted.Mark().Episode}, ids(t, path, Filter{}))
	var entries int
	require.NoError(t, s.db.QueryRow(`SELECT count(*) FROM entries`).Scan(&entries))
	assert.Equal(t, 5, entries)
}

// A watched context tells of each look at its error, which a prune takes before each transaction.
type watched struct {
	context.Context
	looked func()
}

func (w watched) Err() error {
	w.looked()
	return w.Context.Err()
}

func TestEachTransactionOfAPruneIsSmall(t *testing.T) {
	s, path := openNew(t)
	played(t, s, "", 3*rowsPerSweep, 0)
	played(t, s, "", 12, bytesPerSweep/4)
	live := played(t, s, "live", 0, 0)
	left := func() (rows, bytes int) {
		require.NoError(t, s.db.QueryRow(`SELECT count(*), coalesce(sum(octet_length(observation)), 0) FROM entries WHERE episode < 3`).Scan(&rows, &bytes))
		return rows, bytes
	}
	rows, bytes := left()
	check := func() {
		rowsNow, bytesNow := left()
		assert.LessOrEqual(t, rows-rowsNow, rowsPerSweep)
		assert.LessOrEqual(t, bytes-bytesNow, bytesPerSweep)
		rows, bytes = rowsNow, bytesNow
		record(t, live, event(journal.Step, false))
	}
	_, err := Prune(watched{t.Context(), check}, path, everything)
	require.NoError(t, err)
	check()
	assert.Zero(t, rows)
}

func TestAStepOutwaitsAnotherWriter(t *testing.T) {
	s, path := openNew(t)
	live := played(t, s, "live", 0, 0)
	_, err := s.db.Exec(`PRAGMA busy_timeout = 0`)
	require.NoError(t, err)
	other, err := connect(path, "rw")
	require.NoError(t, err)
	defer other.Close()
	recorded := make(chan error, 1)
	require.NoError(t, inTransaction(other, true, func(view) error {
		go func() { recorded <- live.Record([]journal.Entry{event(journal.Step, false)}, nil) }()
		require.Eventually(t, func() bool { return s.Lag() > 20*time.Millisecond || len(recorded) > 0 }, time.Minute, time.Millisecond)
		return nil
	}))
	assert.NoError(t, <-recorded)
}

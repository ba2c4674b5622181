package store

import (
	"bytes"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/engine/journal"
)

func execute(t testing.TB, path, statements string) {
	db, err := connect(path, "rw")
	require.NoError(t, err)
	_, err = db.Exec(statements)
	require.NoError(t, err)
	require.NoError(t, db.Close())
}

func versionOf(t *testing.T, path string) int {
	db, err := openReadOnly(path)
	require.NoError(t, err)
	defer db.Close()
	version, err := query(db, func(v view) (int, error) { return v.version, nil })
	require.NoError(t, err)
	return version
}

// The file has a fork of a fork, whose two ancestors were pruned, and an episode that began with no reset.
func TestAVersion2FileOpensWhole(t *testing.T) {
	path := copyOf(t, "testdata/v2.db")
	require.NoError(t, check(t, path))
	episodes, entries := read(t, path, Filter{})
	require.Len(t, episodes, 2)
	fork, implicit := episodes[0], episodes[1]
	assert.Equal(t, []any{int64(3), int64(2), "7", 3, false}, []any{fork.ID, fork.Parent, fork.Seed, fork.Steps, fork.ImplicitReset})
	var kinds []journal.Kind
	for _, e := range entries[0] {
		kinds = append(kinds, e.Kind)
	}
	assert.Equal(t, []journal.Kind{"reset", "step", "fork", "step", "fork", "step"}, kinds)
	assert.Equal(t, []any{true, Finished}, []any{implicit.ImplicitReset, implicit.Status})

	s := open(t, path)
	var id string
	require.NoError(t, s.db.QueryRow(`SELECT id FROM sessions WHERE episode = 3`).Scan(&id))
	saved, err := s.Load(id)
	require.NoError(t, err)
	assert.Equal(t, entries[0], saved.Entries)
}

func TestOnlyAServerMigrates(t *testing.T) {
	path := fixture(t)
	execute(t, path, `UPDATE entries SET request = NULL, last_score = '{"value":1}' WHERE episode = 3 AND n = 0`)
	prune(t, path, PruneOptions{Filter: Filter{ID: 1}, StaleBefore: future})
	require.NoError(t, check(t, path))
	episodes, entries := read(t, path, Filter{})
	assert.Equal(t, []bool{false, true}, []bool{episodes[0].ImplicitReset, episodes[1].ImplicitReset})
	require.Equal(t, 1, versionOf(t, path))

	early, err := OpenReader(path)
	require.NoError(t, err)
	defer early.Close()
	s := open(t, path)
	assert.Equal(t, 2, versionOf(t, path))
	migrated, migratedEntries := read(t, path, Filter{})
	assert.Equal(t, episodes, migrated)
	assert.Equal(t, entries, migratedEntries)

	record(t, s.NewSession(SessionInfo{}), journal.Entry{Kind: journal.Fork, Parent: journal.Mark{Episode: 2, Entries: 4}})
	fork, err := early.Episode(4)
	require.NoError(t, err)
	inherited, _, err := early.Entries(fork, 0, 4, 1<<20)
	require.NoError(t, err)
	assert.Equal(t, entries[0], inherited, "a reader follows a migration")
	_, err = s.db.Exec(`DELETE FROM entries WHERE episode = 2`)
	assert.ErrorContains(t, err, "a fork shares this entry", "so a prune of version 1 can't take it")
}

func TestAMigrationWritesLittleAndMayBeCutAnywhere(t *testing.T) {
	path := fixture(t)
	execute(t, path, `UPDATE entries SET task = hex(zeroblob(100000)) WHERE n = 0`)
	_, want := read(t, path, Filter{})
	before := copyOf(t, path)
	open(t, path)
	log := contents(t, path+"-wal")
	require.Less(t, len(log), 64<<10)
	for cut := len(log); cut > 0; cut -= 4096 {
		crashed := copyOf(t, before)
		require.NoError(t, os.WriteFile(crashed+"-wal", log[:cut], 0o600))
		assert.Equal(t, cut == len(log), versionOf(t, crashed) == 2)
		require.NoError(t, open(t, crashed).Close())
		_, got := read(t, crashed, Filter{})
		assert.Equal(t, want, got)
	}
}

func TestTheCheckFindsWhatTheStartDoesNotRead(t *testing.T) {
	s, path := openNew(t)
	played(t, s, "", 400, 1000)
	require.NoError(t, s.Close())
	require.NoError(t, check(t, path))

	gap := copyOf(t, path)
	execute(t, gap, `DELETE FROM entries WHERE n = 7`)
	assert.ErrorContains(t, check(t, gap), "episode 1 lacks entries")

	const page = 4096
	good := contents(t, path)
	require.NoError(t, os.WriteFile(path, slices.Concat(good[:60*page], bytes.Repeat([]byte{0xff}, page), good[61*page:]), 0o600))
	require.NoError(t, open(t, path).Close())
	assert.ErrorContains(t, check(t, path), "damaged")
}

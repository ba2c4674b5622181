package store

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/engine/journal"
)

// fixture returns a copy of a file that a server of format version 1 wrote.
func fixture(t *testing.T) string { return copyOf(t, "testdata/v1.db") }

// copyOf copies a store. Never write one in testdata anew.
func copyOf(t testing.TB, original string) string {
	path := filepath.Join(t.TempDir(), "episodes.db")
	require.NoError(t, os.WriteFile(path, contents(t, original), 0o600))
	return path
}

func contents(t testing.TB, path string) []byte {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func open(t testing.TB, path string) *Store {
	s, err := Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func openNew(t testing.TB) (*Store, string) {
	path := filepath.Join(t.TempDir(), "episodes.db")
	return open(t, path), path
}

func read(t *testing.T, path string, filter Filter) (episodes []Episode, entries [][]journal.Entry) {
	r, err := OpenReader(path)
	require.NoError(t, err)
	defer r.Close()
	require.NoError(t, r.EachWithEntries(t.Context(), filter, func(e Episode, own []journal.Entry) error {
		episodes, entries = append(episodes, e), append(entries, own)
		return nil
	}))
	return episodes, entries
}

func ids(t *testing.T, path string, filter Filter) (ids []int64) {
	episodes, _ := read(t, path, filter)
	for _, e := range episodes {
		ids = append(ids, e.ID)
	}
	return ids
}

func event(kind journal.Kind, done bool) journal.Entry {
	return journal.Entry{Kind: kind, Done: done, Began: time.Now()}
}

func record(t testing.TB, s *Session, entries ...journal.Entry) {
	require.NoError(t, s.Record(entries, nil))
}

func TestAVersion1FileOpensWhole(t *testing.T) {
	path := fixture(t)
	episodes, entries := read(t, path, Filter{})
	require.Len(t, episodes, 3)
	parent, fork, fault := episodes[0], episodes[1], episodes[2]
	assert.Equal(t, Episode{
		ID: 1, EpisodeID: "first", Env: "lab", Mode: "simulation", MaxSteps: 9, Seed: "18446744073709551615",
		Status: Unfinished, Steps: 1, TotalReward: new(3.0), Started: parent.Started, Updated: parent.Updated, entries: 2,
	}, parent)
	assert.Equal(t, 2026, parent.Started.UTC().Year())
	assert.Equal(t, `{"tool_name":"add","arguments":{"n":3}}`, string(entries[0][1].Request))

	assert.Equal(t, []any{int64(1), Finished, new(3.5), "finished"}, []any{fork.Parent, fork.Status, fork.TotalReward, fork.EndReason})
	assert.Equal(t, entries[0], entries[1][:2])
	assert.Equal(t, new(uint64(9)), entries[1][2].Seed)

	assert.Equal(t, Faulted, fault.Status)
	assert.Nil(t, fault.TotalReward)
	assert.Contains(t, string(entries[2][2].Observation), `"reason":"panic"`)

	saved, err := open(t, path).Load("recoverable")
	require.NoError(t, err)
	require.NotNil(t, saved)
	assert.Equal(t, entries[0], saved.Entries)
	assert.EqualValues(t, 2, saved.Receipt.Seq)
	assert.Contains(t, string(saved.Receipt.Reply), `"reward":3`)
}

func TestTheSchemaIsThatOfItsVersion(t *testing.T) {
	schemaOf := func(s *Store) (text string) {
		require.NoError(t, s.db.QueryRow(`SELECT group_concat(sql, ';' ORDER BY name) FROM sqlite_schema`).Scan(&text))
		return text
	}
	fresh, _ := openNew(t)
	assert.Equal(t, schemaOf(open(t, copyOf(t, "testdata/v2.db"))), schemaOf(fresh), "a change needs a new version, a migration and a new fixture")
	assert.Equal(t, schemaOf(open(t, fixture(t))), schemaOf(fresh))
}

func TestFilters(t *testing.T) {
	path := fixture(t)
	episodes, _ := read(t, path, Filter{})
	for _, c := range []struct {
		filter Filter
		want   []int64
	}{
		{Filter{MinReward: new(-1e9)}, []int64{1, 2}},
		{Filter{MinReward: new(3.5)}, []int64{2}},
		{Filter{MaxReward: new(3.0)}, []int64{1}},
		{Filter{Status: Faulted, Env: "lab"}, []int64{3}},
		{Filter{Env: "' OR ''='"}, nil},
		{Filter{Before: episodes[1].Updated}, []int64{1}},
	} {
		assert.Equal(t, c.want, ids(t, path, c.filter), "%+v", c.filter)
	}
}

func TestABadFileIsRefusedAndLeftAsItIs(t *testing.T) {
	altered := func(query string) []byte {
		path := fixture(t)
		db, err := connect(path, "rw")
		require.NoError(t, err)
		_, err = db.Exec(query)
		require.NoError(t, err)
		require.NoError(t, db.Close())
		return contents(t, path)
	}
	const page = 4096
	good := contents(t, fixture(t))
	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"newer":       {altered("PRAGMA user_version = 3"), "use a newer gymd"},
		"foreign":     {altered("PRAGMA application_id = 0"), "another program's"},
		"text":        {[]byte("question,answer\n"), "not a SQLite database"},
		"no table":    {altered("DROP TABLE sessions"), "damaged"},
		"cut short":   {good[:3*page], "damaged"},
		"overwritten": {slices.Concat(good[:3*page], bytes.Repeat([]byte{0xff}, page), good[4*page:]), "damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "episodes.db")
			require.NoError(t, os.WriteFile(path, c.data, 0o600))
			_, err := Open(path)
			assert.ErrorContains(t, err, c.want)
			_, err = Prune(t.Context(), path, everything)
			assert.ErrorContains(t, err, c.want)
			assert.ErrorContains(t, check(t, path), c.want)
			r, err := OpenReader(path)
			if err == nil {
				assert.Error(t, r.Each(t.Context(), Filter{}, func(Episode) error { return nil }))
				assert.NoError(t, r.Close())
			}
			assert.True(t, bytes.Equal(c.data, contents(t, path)), "the file has changed")
		})
	}
}

func TestALeftoverLogIsNotAppliedToANewStore(t *testing.T) {
	s, path := openNew(t)
	record(t, s.NewSession(SessionInfo{}), event(journal.Reset, false))
	other := filepath.Join(t.TempDir(), "episodes.db")
	require.NoError(t, os.WriteFile(other+"-wal", contents(t, path+"-wal"), 0o600))
	_, err := Open(other)
	assert.ErrorContains(t, err, "delete the log")
	assert.NoFileExists(t, other)
}

func TestASecondServerIsRefusedUnderAnyName(t *testing.T) {
	first, path := openNew(t)
	link := filepath.Join(t.TempDir(), "link.db")
	require.NoError(t, os.Symlink(path, link))
	for _, name := range []string{path, link} {
		_, err := Open(name)
		assert.ErrorContains(t, err, "another server")
	}
	require.NoError(t, first.Close())
	open(t, link)
}

func TestAReaderSeesEachEpisodeAsItsSummaryDoes(t *testing.T) {
	s, path := openNew(t)
	session := s.NewSession(SessionInfo{})
	for range pageSize + 2 {
		record(t, session, event(journal.Reset, false))
	}
	r, err := OpenReader(path)
	require.NoError(t, err)
	defer r.Close()
	var seen int64
	require.NoError(t, r.EachWithEntries(t.Context(), Filter{}, func(e Episode, entries []journal.Entry) error {
		if seen++; seen == pageSize+1 {
			record(t, session, event(journal.Step, true), event(journal.Reset, false))
		}
		assert.Equal(t, seen, e.ID)
		assert.Len(t, entries, 1)
		return nil
	}))
	assert.EqualValues(t, pageSize+2, seen)
}

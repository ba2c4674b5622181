package store

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/engine/journal"
)

// filled returns a store of n episodes, each of which has its id as its total.
func filled(t testing.TB, n int) (*Store, *Reader) {
	s, err := Open(filepath.Join(t.TempDir(), "episodes.db"))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	_, err = s.db.Exec(`WITH RECURSIVE ids(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM ids WHERE i < ?)
		INSERT INTO episodes SELECT i, 'e', 'env', '', 'simulation', 0, NULL, i FROM ids;
		INSERT INTO entries SELECT id, 0, 'reset', '{}', 0, '{}', NULL, NULL, 0, 0, '', 0, id, 0, '1', 'e', NULL, id, 0, NULL FROM episodes`, n)
	require.NoError(t, err)
	r, err := s.NewReader()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, r.Close()) })
	return s, r
}

func pagesOf(t *testing.T, r *Reader, search Search) (pages [][]int64) {
	for {
		page, next, err := r.Search(search)
		require.NoError(t, err)
		ids := []int64{}
		for _, e := range page {
			ids = append(ids, e.ID)
		}
		if pages, search.Below = append(pages, ids), next; next == 0 {
			return pages
		}
	}
}

func TestASearchLooksAtOneWindowAndMissesNothing(t *testing.T) {
	s, r := filled(t, 12)
	atTheEdge := Search{Filter: Filter{MaxReward: new(3.0)}, Stride: 1, Window: 10, Limit: 10}
	assert.Equal(t, [][]int64{{3}, {2, 1}}, pagesOf(t, r, atTheEdge))
	assert.Equal(t, [][]int64{{12, 9}, {6, 3}}, pagesOf(t, r, Search{Stride: 3, Window: 10, Limit: 2}))

	writing, err := s.db.Begin()
	require.NoError(t, err)
	_, err = writing.Exec(`DELETE FROM episodes WHERE id = 2`)
	require.NoError(t, err)
	assert.Equal(t, [][]int64{{3}, {2, 1}}, pagesOf(t, r, atTheEdge), "a reader doesn't wait for the writer")
	require.NoError(t, writing.Commit())
	assert.Equal(t, [][]int64{{3}, {1}}, pagesOf(t, r, atTheEdge))
}

func TestEntriesThroughAStepAreWholeOrSaySo(t *testing.T) {
	s, _ := openNew(t)
	session := played(t, s, "live", 3, 98) // each step has 100 bytes
	record(t, session, journal.Entry{Kind: journal.Truncate, StepCount: 3, Done: true})
	r, err := s.NewReader()
	require.NoError(t, err)
	defer r.Close()
	e, err := r.Episode(1)
	require.NoError(t, err)
	for _, c := range []struct {
		step, maxBytes, count int
		whole                 bool
	}{{0, 0, 1, true}, {2, 100, 3, true}, {2, 99, 2, false}, {3, 200, 4, true}, {3, 199, 3, false}, {3, 1000, 4, true}} {
		entries, whole, err := r.EntriesThrough(e, c.step, c.maxBytes)
		require.NoError(t, err)
		assert.Len(t, entries, c.count, c)
		assert.Equal(t, c.whole, whole, c)
	}
}

// BenchmarkSearch shows that a search costs the same in a small store and a large one.
func BenchmarkSearch(b *testing.B) {
	for size, n := range map[string]int{"10k": 10_000, "1M": 1_000_000} {
		b.Run(size, func(b *testing.B) {
			_, r := filled(b, n)
			for name, filter := range map[string]Filter{"all pass": {}, "none pass": {EndReason: "none"}} {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						_, _, err := r.Search(Search{Filter: filter, Stride: 1, Window: 10_000, Limit: 100})
						require.NoError(b, err)
					}
				})
			}
		})
	}
}

package episodes_test

import (
	"database/sql"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/internal/store"
	"github.com/gymd-dev/gymd/internal/store/episodes"
)

// longRun returns a store with 105,000 episodes of five steps, in groups of eight. The last step of each has three parts.
func longRun(b *testing.B) *store.Store {
	path := filepath.Join(b.TempDir(), "episodes.db")
	s, err := store.Open(path)
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, s.Close()) })
	db, err := sql.Open("sqlite", path)
	require.NoError(b, err)
	_, err = db.Exec(`WITH RECURSIVE ids(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM ids WHERE i < 105000)
		INSERT INTO episodes SELECT i, 'e', 'env', '', 'simulation', 0, NULL, i FROM ids;
		INSERT INTO entries SELECT e.id, value, iif(value, 'step', 'reset'), json_object('seed', e.id / 8), 0, json_quote(hex(zeroblob(100))),
			iif(value = 5, '{"reward_components":{"a":1,"b":0.5,"c":0}}'), NULL, value = 5, 0, 'finished', value, e.id % 7 * 0.05, 0, e.id / 8, 'e', NULL, e.id, 0, NULL
			FROM episodes e CROSS JOIN json_each('[0,1,2,3,4,5]');
		INSERT INTO outcomes SELECT id, env, seed, NULL, step_count, total_reward, truncated, end_reason, updated FROM summaries;
		PRAGMA wal_checkpoint(TRUNCATE)`)
	require.NoError(b, err)
	require.NoError(b, db.Close())
	return s
}

// BenchmarkSumUp times the console's queries, and the steps of a session that takes one each millisecond meanwhile.
// A step's time counts from when it was due, so it includes any wait for a core.
func BenchmarkSumUp(b *testing.B) {
	s := longRun(b)
	r, err := s.NewReader()
	require.NoError(b, err)
	defer r.Close()
	page := episodes.Page{Limit: 25}
	for _, c := range []struct {
		name  string
		query func() (any, error)
	}{
		{"nothing", func() (any, error) { return <-time.After(time.Second), nil }},
		{"overview", func() (any, error) {
			return episodes.Summarize(b.Context(), r, episodes.OverviewQuery{Order: "reward", Page: page})
		}},
		{"parts", func() (any, error) {
			return episodes.Summarize(b.Context(), r, episodes.OverviewQuery{WithParts: true, Page: page})
		}},
		{"tasks", func() (any, error) { return episodes.Groups(b.Context(), r, episodes.GroupQuery{Page: page}) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			session := s.NewSession(store.SessionInfo{})
			require.NoError(b, session.Record([]journal.Entry{{Kind: journal.Reset}}, nil))
			var steps []time.Duration
			for b.Loop() {
				done := make(chan error, 1)
				go func() {
					_, err := c.query()
					done <- err
				}()
				for len(done) == 0 {
					due := time.Now().Add(time.Millisecond)
					time.Sleep(time.Millisecond)
					require.NoError(b, session.Record([]journal.Entry{{Kind: journal.Step}}, nil))
					steps = append(steps, time.Since(due))
				}
				require.NoError(b, <-done)
			}
			slices.Sort(steps)
			b.ReportMetric(steps[len(steps)/2].Seconds()*1000, "median-step-ms")
			b.ReportMetric(steps[len(steps)*99/100].Seconds()*1000, "p99-step-ms")
		})
	}
}

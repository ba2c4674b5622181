package store

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/engine/journal"
)

// whileStepping runs work while another session steps without a pause, and returns that one's slowest step.
func whileStepping(b *testing.B, s *Store, work func()) (slowest time.Duration) {
	live := played(b, s, "live", 0, 0)
	stop, failed := make(chan struct{}), make(chan error)
	go func() {
		var err error
		for err == nil {
			select {
			case <-stop:
				failed <- nil
				return
			default:
			}
			began := time.Now()
			err = live.Record([]journal.Entry{event(journal.Step, false)}, nil)
			slowest = max(slowest, time.Since(began))
		}
		failed <- err
	}()
	work()
	close(stop)
	require.NoError(b, <-failed)
	return slowest
}

// BenchmarkHoldUp reports another session's slowest step during a fork and a prune, and during neither.
// The last lasts about as long as the prune, since a longer run meets more of the disk's own stalls.
func BenchmarkHoldUp(b *testing.B) {
	for _, c := range []struct {
		name    string
		prepare func(b *testing.B, s *Store, path string) (work func())
	}{
		{"fork 4096 at step 200", func(b *testing.B, s *Store, _ string) func() {
			parent := played(b, s, "parent", 200, 1300)
			return func() { require.NoError(b, parent.Keep(nil, copies(parent, 4096)...)) }
		}},
		{"prune 260MB from another process", func(b *testing.B, s *Store, path string) func() {
			for range 10 {
				played(b, s, "", 10_000, 1300)
				played(b, s, "", 13, 1_000_000)
			}
			return func() { require.NoError(b, start(b, "prune", path).Wait()) }
		}},
		{"nothing for 90s", func(*testing.B, *Store, string) func() { return func() { time.Sleep(90 * time.Second) } }},
	} {
		b.Run(c.name, func(b *testing.B) {
			var slowest time.Duration
			for range b.N {
				b.StopTimer()
				s, path := openNew(b)
				work := c.prepare(b, s, path)
				_, err := s.db.Exec(`PRAGMA wal_checkpoint(TRUNCATE)`)
				require.NoError(b, err)
				require.NoError(b, exec.Command("sync").Run()) // or the first step waits for what the preparation wrote
				b.StartTimer()
				slowest = max(slowest, whileStepping(b, s, work))
			}
			b.ReportMetric(slowest.Seconds()*1000, "slowest-step-ms")
		})
	}
}

// BenchmarkStart times the first start on a file of version 1, with its migration, then a later one, and the full check.
func BenchmarkStart(b *testing.B) {
	for _, megabytes := range []int{1, 500} {
		b.Run(fmt.Sprint(megabytes, "MB"), func(b *testing.B) {
			took := map[string]time.Duration{}
			for range b.N {
				path := copyOf(b, "testdata/v1.db")
				execute(b, path, fmt.Sprintf(`PRAGMA journal_mode = OFF;
					WITH RECURSIVE ids(i) AS (SELECT 4 UNION ALL SELECT i + 1 FROM ids WHERE i < %d)
					INSERT INTO episodes SELECT i, 'e', 'env', '', 'simulation', 0, NULL, i FROM ids;
					INSERT INTO entries SELECT id, 0, 'reset', '{}', 0, hex(zeroblob(950)), NULL, NULL, 0, 0, '', 0, 0, 0, '1', 'e', NULL, id, 0, NULL FROM episodes WHERE id > 3;
					PRAGMA journal_mode = WAL`, 500*megabytes))
				for _, unit := range []string{"migrate-ms", "start-ms"} {
					began := time.Now()
					s := open(b, path)
					took[unit] += time.Since(began)
					require.NoError(b, s.Close())
				}
				began := time.Now()
				require.NoError(b, check(b, path))
				took["check-ms"] += time.Since(began)
				require.NoError(b, os.RemoveAll(filepath.Dir(path)))
			}
			b.ReportMetric(0, "ns/op")
			for unit, total := range took {
				b.ReportMetric(total.Seconds()*1000/float64(b.N), unit)
			}
		})
	}
}

// BenchmarkReadDepth reads 2,000 entries that one episode wrote, or a line of forks of forks.
func BenchmarkReadDepth(b *testing.B) {
	const entries = 2000
	for _, depth := range []int{1, 10, 1000} {
		b.Run(fmt.Sprint(depth), func(b *testing.B) {
			s, _ := openNew(b)
			session := played(b, s, "root", entries-2*depth+1, 300)
			for range depth - 1 {
				session = copies(session, 1)[0]
				record(b, session, journal.Entry{Kind: journal.Step, Observation: make([]byte, 300)})
			}
			for b.Loop() {
				read, err := query(s.db, func(v view) ([]journal.Entry, error) {
					return v.entries(session.Mark().Episode, 0, entries+1, anyEntry)
				})
				require.NoError(b, err)
				require.Len(b, read, entries)
			}
		})
	}
}

// BenchmarkGroup groups and sorts 100,000 episodes from each of the two places that have their ends.
func BenchmarkGroup(b *testing.B) {
	s, _ := filled(b, 100_000)
	_, err := s.db.Exec(`UPDATE entries SET task = hex(zeroblob(300)) || (episode % 5000);
		INSERT INTO outcomes SELECT id, env, seed, gymd_digest(task), step_count, total_reward, truncated, end_reason, updated FROM summaries`)
	require.NoError(b, err)
	for name, query := range map[string]string{
		"group outcomes":  `SELECT max(mean) FROM (SELECT avg(total_reward) AS mean FROM outcomes GROUP BY env, task_digest)`,
		"group summaries": `SELECT max(mean) FROM (SELECT avg(total_reward) AS mean FROM summaries GROUP BY env, task)`,
		"sort outcomes":   `SELECT episode FROM outcomes ORDER BY total_reward LIMIT 100`,
		"sort summaries":  `SELECT id FROM summaries ORDER BY total_reward LIMIT 100`,
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				require.NoError(b, s.db.QueryRow(query).Scan(new(float64)))
			}
		})
	}
}

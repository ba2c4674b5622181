package store

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

// played returns a session that has taken some steps, whose observations have about a size.
func played(t testing.TB, s *Store, id string, steps, size int) *Session {
	session := s.NewSession(SessionInfo{ID: id})
	entries := []journal.Entry{event(journal.Reset, false)}
	observation := []byte(`"` + strings.Repeat("x", size) + `"`)
	for i := range steps {
		entries = append(entries, journal.Entry{Kind: journal.Step, StepCount: i + 1, Observation: observation, Done: id == "" && i+1 == steps})
	}
	record(t, session, entries...)
	return session
}

// copies returns the staged copies of a fork, for the parent's Keep.
func copies(parent *Session, n int) (forks []*Session) {
	for range n {
		fork := parent.store.NewSession(SessionInfo{ID: uuid.NewString()})
		fork.Stage([]journal.Entry{{Kind: journal.Fork, EpisodeID: uuid.NewString(), Parent: parent.Mark(), Began: time.Now()}})
		forks = append(forks, fork)
	}
	return forks
}

func count(t require.TestingT, s *Store, rows string) (n int) {
	require.NoError(t, s.db.QueryRow(`SELECT count(*) FROM `+rows).Scan(&n))
	return n
}

func check(t testing.TB, path string) error {
	r, err := OpenReader(path)
	if err != nil {
		return err
	}
	defer r.Close()
	return r.Check(t.Context())
}

// The model gives each episode a whole copy of its entries, each of which has a number of its own.
func TestForksAndPrunesInAnyOrderLoseNothingAndLeaveNothing(t *testing.T) {
	if checks := flag.Lookup("rapid.checks").Value; !testenv.Full() && checks.String() == "100" { // its default
		require.NoError(t, checks.Set("15"))
	}
	rapid.Check(t, func(rt *rapid.T) {
		dir, err := os.MkdirTemp(t.TempDir(), "")
		require.NoError(rt, err)
		path := filepath.Join(dir, "episodes.db")
		s, err := Open(path)
		require.NoError(rt, err)
		defer s.Close()
		r, err := s.NewReader()
		require.NoError(rt, err)
		defer r.Close()

		model, serial := map[int64][]float64{}, 0.0
		for range 10 {
			first, past := journal.Entry{Kind: journal.Reset}, []float64(nil)
			if len(model) > 0 {
				id := rapid.SampledFrom(slices.Sorted(maps.Keys(model))).Draw(rt, "episode")
				if rapid.IntRange(0, 3).Draw(rt, "prune") == 3 {
					_, err := Prune(t.Context(), path, PruneOptions{Filter: Filter{ID: id}})
					require.NoError(rt, err)
					delete(model, id)
					continue
				}
				past = model[id][:len(model[id])-rapid.IntRange(0, len(model[id])-1).Draw(rt, "back")]
				first = journal.Entry{Kind: journal.Fork, Parent: journal.Mark{Episode: id, Entries: len(past)}}
			}
			entries := append([]journal.Entry{first}, slices.Repeat([]journal.Entry{{Kind: journal.Step}}, rapid.IntRange(0, 3).Draw(rt, "steps"))...)
			past = slices.Clone(past)
			for i := range entries {
				serial++
				entries[i].Total, entries[i].StepCount, entries[i].Began = serial, len(past), time.Unix(1, 0)
				past = append(past, serial)
			}
			session := s.NewSession(SessionInfo{})
			require.NoError(rt, session.Record(entries, nil))
			model[session.Mark().Episode] = past
		}

		totals := func(entries []journal.Entry) (totals []float64) {
			for _, e := range entries {
				totals = append(totals, e.Total)
			}
			return totals
		}
		stored, needed := map[int64][]float64{}, map[float64]bool{}
		require.NoError(rt, r.EachWithEntries(t.Context(), Filter{}, func(e Episode, entries []journal.Entry) error {
			stored[e.ID] = totals(entries)
			for _, total := range model[e.ID] {
				needed[total] = true
			}
			at := rapid.IntRange(0, len(entries)-1).Draw(rt, "offset")
			page, more, err := r.Entries(e, at, 2, math.MaxInt)
			require.NoError(rt, err)
			require.Equal(rt, model[e.ID][at:min(at+2, len(entries))], totals(page))
			require.Equal(rt, at+2 < len(entries), more)
			page, _, err = r.EntriesThrough(e, at, math.MaxInt)
			require.Equal(rt, model[e.ID][:at+1], totals(page))
			return err
		}))
		require.Equal(rt, model, stored)
		require.Equal(rt, len(needed), count(rt, s, "entries"))
		require.Zero(rt, count(rt, s, "forks WHERE episode NOT IN (SELECT episode FROM entries)"))
		require.NoError(rt, r.Check(t.Context()))
	})
}

func TestAForkThatFailsHalfwayLeavesNothing(t *testing.T) {
	s, path := openNew(t)
	parent := played(t, s, "parent", 3, 0)
	forks := copies(parent, 3*copiesPerCommit)
	_, err := s.db.Exec(fmt.Sprintf(`CREATE TEMP TRIGGER full BEFORE INSERT ON forks WHEN new.episode > %d AND (SELECT count(*) FROM summaries) = 1
		BEGIN SELECT raise(ABORT, 'no room, and no copy in sight'); END`, 2*copiesPerCommit+1))
	require.NoError(t, err)
	require.ErrorContains(t, parent.Keep(&journal.Receipt{Seq: 1}, forks...), "no room, and no copy in sight")
	for rows, want := range map[string]int{"episodes": 1, "entries": 4, "sessions": 1, "sessions WHERE seq = 1": 0, "forks": 0, "drafts": 0} {
		assert.Equal(t, want, count(t, s, rows), rows)
	}
	assert.NoError(t, check(t, path))
}

func TestAPrunedEpisodeCannotBeForked(t *testing.T) {
	s, path := openNew(t)
	parent := played(t, s, "", 3, 0)
	require.NoError(t, parent.Keep(nil, copies(parent, 1)...))
	assert.Equal(t, 1, prune(t, path, PruneOptions{Filter: Filter{ID: 1}}).Episodes)
	assert.ErrorIs(t, parent.Keep(nil, copies(parent, 1)...), errPruned)
}

func TestOutcomesAgreeWithSummaries(t *testing.T) {
	s, path := openNew(t)
	for i, task := range []string{`"a"`, `"b"`, `"a"`} {
		session := s.NewSession(SessionInfo{Env: "env"})
		record(t, session, journal.Entry{Kind: journal.Reset, Task: []byte(task), Seed: new(uint64(i))})
		forks := copies(session, 1)
		require.NoError(t, session.Keep(nil, forks...))
		record(t, session, journal.Entry{Kind: journal.Step, StepCount: 1, Total: float64(i), Done: true, EndReason: "won"})
		record(t, forks[0], journal.Entry{Kind: journal.Fault, Done: true, EndReason: "fault"})
	}
	prune(t, path, PruneOptions{Filter: Filter{ID: 3}})
	const columns = `env, seed, step_count, total_reward, truncated, end_reason, updated`
	assert.Equal(t, 5, count(t, s, `outcomes`))
	assert.Equal(t, 5, count(t, s, `(SELECT episode, `+columns+` FROM outcomes INTERSECT SELECT id, `+columns+` FROM summaries)`))
	assert.Equal(t, 4, count(t, s, `outcomes WHERE task_digest = (SELECT task_digest FROM outcomes WHERE episode = 1)`))
}

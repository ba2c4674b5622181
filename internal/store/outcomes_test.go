package store

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func outcomeIDs(t *testing.T, r *Reader, filter Filter, stretch Stretch) (ids []int64, hasOlder bool) {
	all, hasOlder, err := r.Outcomes(t.Context(), filter, stretch)
	require.NoError(t, err)
	for _, o := range all {
		ids = append(ids, o.ID)
	}
	return ids, hasOlder
}

func TestOutcomesAgreeWithSummariesInEveryFormat(t *testing.T) {
	migrated := fixture(t)
	require.NoError(t, open(t, migrated).Close())
	for _, path := range []string{fixture(t), migrated, copyOf(t, "testdata/v2.db")} {
		episodes, entries := read(t, path, Filter{})
		r, err := OpenReader(path)
		require.NoError(t, err)
		outcomes, _, err := r.OutcomesWithProblems(t.Context(), Filter{}, Stretch{})
		require.NoError(t, err)
		require.Len(t, outcomes, len(episodes))
		for i, e := range episodes {
			want := Outcome{e.ID, e.Parent, e.Env, e.Seed, UnixMilli(e.Started.UnixMilli()), e.Status, e.Steps, e.TotalReward, e.Truncated, e.EndReason, "", string(entries[i][0].Request)}
			if entries[i][0].Task != nil {
				assert.Len(t, outcomes[i].TaskDigest, 32)
				want.TaskDigest, want.Options = outcomes[i].TaskDigest, ""
			}
			assert.Equal(t, want, *outcomes[i])
		}
		require.NoError(t, r.Close())
	}
}

func TestAScanMissesAndRepeatsNothing(t *testing.T) {
	const n = 2*idsPerScan + 100
	s, r := filled(t, n)
	_, err := s.db.Exec(`INSERT INTO outcomes SELECT id, env, seed, NULL, step_count, total_reward, truncated, end_reason, updated FROM summaries WHERE id % 3;
		DELETE FROM episodes WHERE id = 700;
		INSERT INTO drafts VALUES (1, 10, 12, '[]')`)
	require.NoError(t, err)
	var want []int64
	require.NoError(t, r.Each(t.Context(), Filter{}, func(e Episode) error {
		want = append(want, e.ID)
		return nil
	}))
	require.Len(t, want, n-4)
	for _, c := range []struct {
		filter   Filter
		stretch  Stretch
		want     []int64
		hasOlder bool
	}{
		{want: want},
		{stretch: Stretch{Last: len(want)}, want: want},
		{stretch: Stretch{Last: idsPerScan}, want: want[len(want)-idsPerScan:], hasOlder: true},
		{stretch: Stretch{Below: 14, Last: 2}, want: []int64{9, 13}, hasOlder: true},
		{filter: Filter{MaxReward: new(3.0)}, stretch: Stretch{Last: 2}, want: []int64{2, 3}, hasOlder: true},
		{filter: Filter{ID: 1}, want: []int64{1}},
		{filter: Filter{ID: 700}},
	} {
		got, hasOlder := outcomeIDs(t, r, c.filter, c.stretch)
		assert.Equal(t, c.want, got)
		assert.Equal(t, c.hasOlder, hasOlder)
	}

	writing, err := s.db.Begin()
	require.NoError(t, err)
	got, _ := outcomeIDs(t, r, Filter{}, Stretch{})
	assert.Equal(t, want, got, "a scan needs no write lock")
	require.NoError(t, writing.Rollback())

	gone, cancel := context.WithCancel(t.Context())
	cancel()
	_, _, err = r.Outcomes(gone, Filter{}, Stretch{})
	assert.ErrorIs(t, err, context.Canceled)
}

package store

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/engine/journal"
)

// ended stores an episode with a total and an end reason.
func ended(t testing.TB, s *Store, total float64, reason string) {
	last := event(journal.Step, true)
	last.Total, last.EndReason = total, reason
	record(t, s.NewSession(SessionInfo{}), event(journal.Reset, false), last)
}

func TestAFilterForgivesOnlyTheErrorOfAddingFloats(t *testing.T) {
	totals := []float64{1: -0.95, 2: -0.9500000000000002, 3: -0.9499999999999998, 4: -0.95000001, 5: 1, 6: 0.9999999999999999, 7: 0, 8: 2e-14, 9: 1e13 + 0.5}
	reasons := []string{1: "win", 2: "no_win", 3: "WIN", 4: "max_steps", 5: "maxXsteps", 6: "Échec", 9: "50%"}
	for name, c := range map[string]struct {
		filter        Filter
		passes, spare []int64
	}{
		"one total, however it was added up": {filter: Filter{MinReward: new(-0.95), MaxReward: new(-0.95)}, passes: []int64{1, 2, 3}},
		"a total copied from an export":      {filter: Filter{MinReward: new(totals[2]), MaxReward: new(totals[2])}, passes: []int64{2}},
		"full marks":                         {filter: Filter{MinReward: new(1.0)}, passes: []int64{5, 6, 9}},
		"just under full marks":              {filter: Filter{MinReward: new(0.5), MaxReward: new(0.99999999999999)}},
		"just above nothing":                 {filter: Filter{MinReward: new(1e-300), MaxReward: new(0.5)}, passes: []int64{8}},
		"nothing":                            {filter: Filter{MinReward: new(0.0), MaxReward: new(0.0)}, passes: []int64{7, 8}, spare: []int64{8}},
		"a large total":                      {filter: Filter{MinReward: new(2.0), MaxReward: new(1e13)}},
		"a whole reason":                     {filter: Filter{EndReason: "win"}, passes: []int64{1}},
		"a part of one":                      {filter: Filter{EndReasonContains: "Win"}, passes: []int64{1, 2, 3}},
		"any alphabet":                       {filter: Filter{EndReasonContains: "éch"}, passes: []int64{6}},
		"_ is no wildcard":                   {filter: Filter{EndReasonContains: "x_s"}, passes: []int64{4}},
		"nor is %":                           {filter: Filter{EndReasonContains: "%"}, passes: []int64{9}},
	} {
		t.Run(name, func(t *testing.T) {
			s, path := openNew(t)
			for id := 1; id < len(totals); id++ {
				ended(t, s, totals[id], reasons[id])
			}
			require.NoError(t, s.Close())
			assert.Equal(t, c.passes, ids(t, path, c.filter))
			left := slices.DeleteFunc(ids(t, path, Filter{}), func(id int64) bool { return slices.Contains(c.passes, id) && !slices.Contains(c.spare, id) })
			prune(t, path, PruneOptions{Filter: c.filter})
			assert.Equal(t, left, ids(t, path, Filter{}))
		})
	}
}

func TestSumsOfDecimalsAreRoundedToTheirTrueValue(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		total, hundredths := 0.0, 0
		for range random.IntN(200) {
			reward := random.IntN(201) - 100
			total, hundredths = total+float64(reward)/100, hundredths+reward
		}
		require.Equal(t, float64(hundredths)/100, Rounded(total))
	}
}

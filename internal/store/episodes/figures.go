package episodes

import (
	"math"

	"github.com/gymd-dev/gymd/internal/store"
)

// Figures sum up some episodes. Only finished ones count in those of the reward, which are
// nil if there are too few: a fault has no reward, and an unfinished episode has only a part of its own.
type Figures struct {
	Episodes   int `json:"count"`
	Finished   int `json:"finished"`
	Faults     int `json:"faults"`
	Unfinished int `json:"unfinished"`

	Mean   *float64 `json:"mean"`
	Spread *float64 `json:"spread"` // the sample standard deviation
	Min    *float64 `json:"min"`
	Max    *float64 `json:"max"`
}

func figuresOf(outcomes []*store.Outcome) Figures {
	f := Figures{Episodes: len(outcomes)}
	mean, squares, low, high := 0.0, 0.0, math.Inf(1), math.Inf(-1)
	for _, o := range outcomes {
		switch o.Status {
		case store.Faulted:
			f.Faults++
		case store.Unfinished:
			f.Unfinished++
		case store.Finished: // by Welford's method, which gives equal totals a spread of exactly 0
			f.Finished++
			total := store.Rounded(*o.TotalReward)
			step := total - mean
			mean += step / float64(f.Finished)
			squares += step * (total - mean)
			low, high = min(low, total), max(high, total)
		}
	}
	if f.Finished > 0 {
		f.Mean, f.Min, f.Max = new(store.Rounded(mean)), &low, &high
	}
	if f.Finished > 1 {
		f.Spread = new(math.Sqrt(squares / float64(f.Finished-1)))
	}
	return f
}

// Coverage says which episodes a result is of.
type Coverage struct {
	Newest   int64 `json:"newest"`    // the highest id among them, or 0
	HasOlder bool  `json:"has_older"` // the stretch left out earlier ones
}

func coverageOf(outcomes []*store.Outcome, hasOlder bool) Coverage {
	if len(outcomes) == 0 {
		return Coverage{}
	}
	return Coverage{outcomes[len(outcomes)-1].ID, hasOlder}
}

package episodes

import (
	"cmp"
	"context"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/gymd-dev/gymd/internal/store"
)

const (
	maxBuckets   = 50
	maxDots      = 1000
	maxFaultDots = 200
)

// An OverviewQuery asks for an [Overview].
type OverviewQuery struct {
	Filter  store.Filter
	Stretch store.Stretch
	Order   Order
	Page    Page

	ByTime    bool // place episodes by when they started, and not by their number among those that pass
	WithParts bool // also read every step, for the reward's parts
}

// An Overview describes the episodes that pass a filter. All of it comes from one reading of them, and only Dots is a sample.
type Overview struct {
	Bucket // of all of them
	Coverage
	Buckets []Bucket         `json:"buckets"`
	Dots    []Dot            `json:"dots"`
	Lines   []*store.Outcome `json:"episodes"`

	// Weights has each part that had one and the same weight in all finished episodes.
	Weights map[string]float64 `json:"weights,omitempty"`
}

// A Bucket sums up the episodes between two places on the axis. Those are milliseconds since 1970, or
// counts of episodes, on which the first lies between 0 and 1.
type Bucket struct {
	From float64 `json:"from"`
	To   float64 `json:"to"`
	Figures
	EndReasons map[string]int `json:"end_reasons"` // of the finished

	// Parts has each part's mean over the finished episodes, before its weight.
	Parts map[string]float64 `json:"parts,omitempty"`
}

// A Dot is a finished episode, or a fault, at its place on the axis.
type Dot struct {
	ID          int64    `json:"id"`
	At          float64  `json:"at"`
	TotalReward *float64 `json:"total_reward"`
}

// Summarize answers a query.
func Summarize(ctx context.Context, r *store.Reader, q OverviewQuery) (*Overview, error) {
	all, hasOlder, err := r.Outcomes(ctx, q.Filter, q.Stretch)
	if err != nil {
		return nil, err
	}
	o := &Overview{Coverage: coverageOf(all, hasOlder), Bucket: bucketOf(all, 0, float64(len(all)))}
	placeOf := func(i int) float64 { return float64(i) + 0.5 }
	if q.ByTime && len(all) > 0 {
		slices.SortStableFunc(all, func(a, b *store.Outcome) int { return cmp.Compare(a.Started, b.Started) })
		placeOf = func(i int) float64 { return float64(all[i].Started) }
		o.From, o.To = placeOf(0), placeOf(len(all)-1)+1
	}
	o.Dots = slices.Concat(sample(all, store.Finished, o.Finished, maxDots, placeOf), sample(all, store.Faulted, o.Faults, maxFaultDots, placeOf))

	o.Parts, o.Weights = map[string]float64{}, map[string]float64{}
	count := min(int(math.Sqrt(float64(len(all)))), maxBuckets)
	edge := func(n int) float64 { return o.From + (o.To-o.From)*float64(n)/float64(count) }
	for n, first := 0, 0; first < len(all); n++ {
		end := sort.Search(len(all), func(i int) bool { return placeOf(i) >= edge(n+1) })
		if end == first {
			continue
		}
		bucket := bucketOf(all[first:end], edge(n), edge(n+1))
		if q.WithParts {
			finished := slices.DeleteFunc(slices.Clone(all[first:end]), func(e *store.Outcome) bool { return e.Status != store.Finished })
			if bucket.Parts, err = r.SumParts(ctx, finished, o.Weights); err != nil {
				return nil, err
			}
			for name, sum := range bucket.Parts {
				o.Parts[name] += sum
			}
			bucket.averageParts()
		}
		o.Buckets, first = append(o.Buckets, bucket), end
	}
	o.averageParts()
	maps.DeleteFunc(o.Weights, func(_ string, weight float64) bool { return math.IsNaN(weight) })

	slices.SortFunc(all, func(a, b *store.Outcome) int { return cmp.Compare(b.ID, a.ID) }) // so that ties are newest first
	sortBy(all, q.Order, func(e *store.Outcome, key string) *float64 { return episodeKey(key, e.ID, e.Steps, e.TotalReward) })
	o.Lines = pageOf(all, q.Page)
	return o, nil
}

func bucketOf(outcomes []*store.Outcome, from, to float64) Bucket {
	b := Bucket{From: from, To: to, Figures: figuresOf(outcomes), EndReasons: map[string]int{}}
	for _, o := range outcomes {
		if o.Status == store.Finished {
			b.EndReasons[o.EndReason]++
		}
	}
	return b
}

// averageParts turns the parts' sums into their means.
func (b *Bucket) averageParts() {
	for name, sum := range b.Parts {
		b.Parts[name] = store.Rounded(sum / float64(b.Finished))
	}
}

// sample picks wanted of the count episodes that have a status. It picks at random, since every
// nth could fall into step with a trainer that takes tasks in turn, but the same on each call.
func sample(all []*store.Outcome, status store.Status, count, wanted int, placeOf func(int) float64) (dots []Dot) {
	random := rand.New(rand.NewPCG(1, 2))
	for i, o := range all {
		if o.Status != status {
			continue
		}
		if random.IntN(count) < wanted-len(dots) {
			dots = append(dots, Dot{o.ID, placeOf(i), o.TotalReward})
		}
		count--
	}
	return dots
}

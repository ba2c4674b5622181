package eval

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPassAtKIsTheShareOfSubsetsWithAPass(t *testing.T) {
	const n = 7
	for passed := range n + 1 {
		for k := 1; k <= n; k++ {
			subsets, hits := 0.0, 0.0
			for subset := range uint(1 << n) {
				if bits.OnesCount(subset) == k {
					subsets, hits = subsets+1, hits+float64(min(subset&(1<<passed-1), 1))
				}
			}
			assert.InDelta(t, hits/subsets, passAt(k, n, passed), 1e-12)
		}
	}
}

func TestIntervalsMatchTheirTextbookValues(t *testing.T) {
	for degrees, want := range map[int]float64{1: 12.706, 4: 2.776, 5: 2.571, 10: 2.228, 30: 2.042, 1000: 1.962} {
		assert.InDelta(t, want, studentT(degrees), 0.001)
	}
	assert.InDeltaSlice(t, []float64{1.037, 4.963}, estimateMean([]float64{1, 2, 3, 4, 5}).Interval[:], 0.001)
	assert.InDeltaSlice(t, []float64{0, 0.2775}, estimateRate(make([]float64, 10)).Interval[:], 0.001)
	assert.Nil(t, estimateMean([]float64{3}).Interval)
	assert.Nil(t, estimateMean([]float64{0.1, 0.1, 0.1}).Interval)
	assert.Nil(t, estimateRate([]float64{0.5}).Interval)
}

func reportOf(k int, rewards [][]float64) *Report {
	settings := Settings{Tasks: len(rewards), Samples: k}
	t := newTally(settings)
	for i, samples := range rewards {
		for j, reward := range samples {
			t.samples[i][j].score = &score{Reward: reward, Parts: map[string]float64{"all": reward}}
		}
	}
	return summarize(settings, t, 1)
}

func TestIntervalsCoverTheTrueMeanWhenSamplesAreCorrelated(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		name     string
		truth    float64
		chance   func() float64 // that a sample of a new task passes
		estimate func([]float64) Estimate
	}{
		{"all or nothing", 0.3, func() float64 { return math.Floor(r.Float64() + 0.3) }, estimateRate},
		{"independent", 0.3, func() float64 { return 0.3 }, estimateRate},
		{"rare", 0.05, func() float64 { return math.Pow(r.Float64(), 19) }, estimateRate},
		{"any reward", 0.5, r.Float64, estimateMean},
	} {
		const runs, n, k = 2000, 30, 8
		covered := 0.0
		for range runs {
			means := make([]float64, n)
			for i := range means {
				chance := c.chance()
				for range k {
					means[i] += math.Floor(r.Float64()+chance) / k
				}
			}
			if interval := c.estimate(means).Interval; interval[0] <= c.truth && c.truth <= interval[1] {
				covered++
			}
		}
		t.Logf("%s: %.3f", c.name, covered/runs)
		assert.InDelta(t, 0.955, covered/runs, 0.035, c.name)
	}
}

func TestIdenticalSamplesDontNarrowAnInterval(t *testing.T) {
	for _, top := range []float64{1, 7} {
		once := reportOf(1, [][]float64{{top}, {0}, {0}})
		thrice := reportOf(3, [][]float64{{top, top, top}, {0, 0, 0}, {0, 0, 0}})
		assert.Equal(t, once.Reward, thrice.Reward)
	}
}

func TestATaskThatLostSamplesKeepsItsWeight(t *testing.T) {
	r := reportOf(4, [][]float64{{1, 1, 1, 1}, {0}, {}})
	assert.Equal(t, 0.5, r.Reward.Mean)
	assert.Equal(t, 0.5, r.Parts["all"])
	require.Len(t, r.Pass, 3)
	assert.Equal(t, []int{2, 1, 1}, []int{r.Pass[0].Tasks, r.Pass[1].Tasks, r.Pass[2].Tasks})
	assert.False(t, r.Complete)
}

func TestTheDrawIsAShuffleThatALargerNExtends(t *testing.T) {
	all := draw(50, 50, 7, "task")
	assert.Equal(t, all[:10], draw(10, 50, 7, "task"))
	assert.NotEqual(t, all[:10], draw(10, 50, 8, "task"))
	assert.False(t, slices.IsSorted(all))
	for i, index := range slices.Sorted(slices.Values(all)) {
		require.Equal(t, i, index)
	}
	assert.Equal(t, []int{376, 142, 816}, draw(3, 1000, 0, "task"), "stored results depend on these")
}

package bench

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestQuantilesAreWithinOnePercent(t *testing.T) {
	for _, unit := range []time.Duration{time.Nanosecond, time.Microsecond, time.Second} {
		var h histogram
		for i := range time.Duration(1000) {
			h.add((i + 1) * unit)
		}
		assert.EqualValues(t, 1000, h.count())
		for _, share := range []float64{0.001, 0.5, 0.9, 0.99, 1} {
			assert.InEpsilon(t, share*1000*float64(unit), float64(h.quantile(share)), 0.01)
		}
	}
}

func TestEveryLatencyHasABucket(t *testing.T) {
	var h histogram
	h.add(0)
	h.add(math.MaxInt64)
	assert.Zero(t, h.quantile(0.5))
	assert.EqualValues(t, math.MaxInt64, h.quantile(1))
}

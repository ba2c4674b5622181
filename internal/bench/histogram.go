package bench

import (
	"math"
	"math/bits"
	"sync/atomic"
	"time"
)

// Each doubling of latency has 2^precisionBits buckets, so a figure is off by less than 1%.
const precisionBits = 7

// A histogram counts latencies in constant memory. It is safe for concurrent use.
type histogram struct {
	buckets [(64 - precisionBits) << precisionBits]atomic.Int64
}

func (h *histogram) add(latency time.Duration) {
	shift := max(bits.Len64(uint64(latency))-precisionBits-1, 0) //nolint:gosec // never negative
	h.buckets[shift<<precisionBits+int(latency>>shift)].Add(1)
}

// longestIn returns the longest latency that a bucket counts.
func longestIn(bucket int) time.Duration {
	shift := max(bucket>>precisionBits-1, 0)
	return time.Duration(bucket-shift<<precisionBits+1)<<shift - 1
}

func (h *histogram) count() (n int64) {
	for i := range h.buckets {
		n += h.buckets[i].Load()
	}
	return n
}

// quantile returns a latency that the given share of operations did not exceed.
func (h *histogram) quantile(share float64) time.Duration {
	remaining := int64(math.Ceil(share * float64(h.count())))
	for i := range h.buckets {
		if remaining -= h.buckets[i].Load(); remaining <= 0 {
			return longestIn(i)
		}
	}
	return 0
}

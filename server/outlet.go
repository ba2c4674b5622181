package server

import (
	"sync/atomic"
	"time"
)

// An outlet is the writing side of a connection that has several messages in hand. While one
// write is stuck, however small, all that wait behind it hold their memory.
type outlet struct {
	budget *budget
	cut    func()       // fails the write that is under way
	slowAt atomic.Int64 // when that write counts as slow, in time since clockStart; 0 if there is none
}

// clockStart lets a moment be kept in an atomic, and still be read from the monotonic clock.
var clockStart = time.Now()

func (o *outlet) begin(size int) {
	o.slowAt.Store(int64(time.Since(clockStart) + timeFor(int64(size))))
}

// end waits for a cut that has begun, since the connection may then pass to another use.
func (o *outlet) end() {
	if o.slowAt.Swap(0) == 0 {
		o.budget.mu.Lock()
		defer o.budget.mu.Unlock()
	}
}

// hold ties a claim, which may be nil, to the outlet until it is released.
func (o *outlet) hold(c *claim) {
	if c != nil {
		o.budget.mu.Lock()
		defer o.budget.mu.Unlock()
		c.behind = o
		o.budget.inTransit[c] = struct{}{}
	}
}

// claim returns a held claim for memory that is already in use, so it may overdraw.
func (o *outlet) claim(size int) *claim {
	c := &claim{budget: o.budget}
	o.hold(c)
	c.grow(int64(size), true)
	return c
}

// cutIfSlow reports whether it has cut the write. It cuts each one once.
func (o *outlet) cutIfSlow(now time.Time) bool {
	slowAt := o.slowAt.Load()
	if slowAt == 0 || int64(now.Sub(clockStart)) <= slowAt || !o.slowAt.CompareAndSwap(slowAt, 0) {
		return false
	}
	o.cut()
	return true
}

// Package memory bounds the memory that messages in flight take, and pools their buffers.
package memory

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/gymd-dev/gymd/server/internal/metrics"
)

const (
	// Large is the size above which a message counts against the budget.
	Large = 64 << 10
	// A request counts this many times its size, for the copies that decoding and answering it make.
	// Recording it makes more. The soak package's memory test checks both.
	requestCopies, recordedRequestCopies = 6, 8
	// A peer is slow if a message takes it longer than slowAfter, plus its size at slowBytesPerSecond.
	slowAfter, slowBytesPerSecond = 2 * time.Second, 4 << 20
)

// A Budget bounds the memory that large messages take together. A request that doesn't fit is
// refused. A reply can't be, as its step has run, so it overdraws. Either makes room for the
// next, by cutting the connections that are slow to send or take a large message.
type Budget struct {
	MaxMessage int64
	limit      int64
	copies     int64
	metrics    *metrics.Metrics

	mu        sync.Mutex
	used      int64
	transfers map[*Reservation]struct{} // those that wait for a peer
}

// NewBudget returns a budget of limit bytes, for messages of up to maxMessage bytes.
// recorded says that the server has a store.
func NewBudget(limit, maxMessage int64, recorded bool, m *metrics.Metrics) *Budget {
	b := &Budget{MaxMessage: maxMessage, limit: limit, copies: requestCopies, metrics: m, transfers: map[*Reservation]struct{}{}}
	if recorded {
		b.copies = recordedRequestCopies
	}
	m.Gauge("gymd_buffered_bytes", "What the large messages in flight count against --max-buffered.", nil, func() float64 {
		b.mu.Lock()
		defer b.mu.Unlock()
		return float64(b.used)
	})
	return b
}

// A Reservation is one message's share of a budget. A nil one holds nothing.
type Reservation struct {
	budget *Budget
	size   int64 // what it counts for
	length int64 // of the message itself
	since  time.Time
	cut    func()  // fails the read or write that is under way
	behind *Writer // set if it waits for that, and is not itself being transferred
}

// timeFor returns how long a peer that is not slow may take over a message.
func timeFor(size int64) time.Duration {
	return slowAfter + time.Duration(size)*time.Second/slowBytesPerSecond
}

// Reserve counts a message that is being read or written, even past the limit. If the
// peer is slow while others need the memory, cut is called, and must fail the transfer.
func (b *Budget) Reserve(size int, cut func()) *Reservation {
	r := &Reservation{budget: b, length: int64(size), since: time.Now(), cut: cut}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.transfers[r] = struct{}{}
	r.resize(int64(size), true)
	return r
}

// Add counts more bytes that are already in use, even past the limit.
func (r *Reservation) Add(size int) {
	r.budget.mu.Lock()
	defer r.budget.mu.Unlock()
	r.resize(r.size+int64(size), true)
}

// tryGrow reports false if there is no room for a request of this length. Any request fits when it is alone.
func (r *Reservation) tryGrow(length int64) bool {
	b := r.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	fits := r.resize(min(length*b.copies, b.limit), false)
	if fits {
		r.length = length
	}
	return fits
}

// received notes that a request has been read, and gives back what its buffer had to spare.
func (r *Reservation) received(length int64) {
	b := r.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.transfers, r)
	size := min(length*b.copies, r.size)
	b.used, r.size = b.used+size-r.size, size
}

// resize runs with the mutex held.
func (r *Reservation) resize(size int64, overdraw bool) bool {
	b := r.budget
	if size > 0 && b.used+size-r.size > b.limit {
		if b.cutSlowPeers(); !overdraw {
			return false
		}
	}
	b.used, r.size = b.used+size-r.size, size
	return true
}

// cutSlowPeers runs with the mutex held, so that no transfer is cut after it is over.
func (b *Budget) cutSlowPeers() {
	now := time.Now()
	for r := range b.transfers {
		if r.behind != nil {
			if r.behind.cutIfSlow(now) {
				b.metrics.SlowPeers.Inc()
			}
		} else if now.Sub(r.since) > timeFor(r.length) {
			delete(b.transfers, r)
			r.cut()
			b.metrics.SlowPeers.Inc()
		}
	}
}

// Release gives the memory back. It may be called again.
func (r *Reservation) Release() {
	if r != nil {
		r.budget.mu.Lock()
		defer r.budget.mu.Unlock()
		delete(r.budget.transfers, r)
		r.budget.used, r.size = r.budget.used-r.size, 0
	}
}

// Full reports whether a large reply would overdraw, and if so makes room for a retry.
func (b *Budget) Full() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.used >= b.limit {
		b.cutSlowPeers()
	}
	return b.used >= b.limit
}

// A Writer times the writes of a connection that has several messages waiting. While one
// write is stuck, however small, all that wait behind it hold their memory.
type Writer struct {
	Budget *Budget
	Cut    func()       // fails the write that is under way
	slowAt atomic.Int64 // when that write counts as slow, in time since clockStart; 0 if there is none
}

// clockStart lets a moment be kept in an atomic, and still be read from the monotonic clock.
var clockStart = time.Now()

// Begin notes that a write of size bytes starts.
func (w *Writer) Begin(size int) {
	w.slowAt.Store(int64(time.Since(clockStart) + timeFor(int64(size))))
}

// End notes that the write is over. It waits for a cut that has begun, since the connection may then pass to another use.
func (w *Writer) End() {
	if w.slowAt.Swap(0) == 0 {
		w.Budget.mu.Lock()
		defer w.Budget.mu.Unlock()
	}
}

// Hold notes that r, which may be nil, waits for this connection's writes until it is released.
func (w *Writer) Hold(r *Reservation) {
	if r != nil {
		w.Budget.mu.Lock()
		defer w.Budget.mu.Unlock()
		r.behind = w
		w.Budget.transfers[r] = struct{}{}
	}
}

// Reserve counts a message that waits for this connection's writes, even past the limit.
func (w *Writer) Reserve(size int) *Reservation {
	r := &Reservation{budget: w.Budget}
	w.Hold(r)
	r.Add(size)
	return r
}

// cutIfSlow reports whether it has cut the write. It cuts each one once.
func (w *Writer) cutIfSlow(now time.Time) bool {
	slowAt := w.slowAt.Load()
	if slowAt == 0 || int64(now.Sub(clockStart)) <= slowAt || !w.slowAt.CompareAndSwap(slowAt, 0) {
		return false
	}
	w.Cut()
	return true
}

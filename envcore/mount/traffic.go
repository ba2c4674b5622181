package mount

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// traffic has the calls under way at a server that all episodes reach: one that is
// shared, or at a URL. Such a server may make a call wait for others, and doesn't say so.
type traffic struct {
	mu     sync.Mutex
	flying map[*flight]struct{} // nil if each episode has a process of its own
}

// A flight is one call in the traffic.
type flight struct {
	crowded  atomic.Bool // another call has been under way beside it
	answered atomic.Bool
}

func (t *traffic) join() *flight {
	t.mu.Lock()
	defer t.mu.Unlock()
	f := new(flight)
	for other := range t.flying {
		f.crowded.Store(true)
		other.crowded.Store(true)
		break // if there are several, all are marked already
	}
	if t.flying != nil {
		t.flying[f] = struct{}{}
	}
	return f
}

func (t *traffic) leave(f *flight) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.flying, f)
}

func (t *traffic) underWay() []*flight {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Keys(t.flying))
}

// outwaitOthers gives more time to a call that has had its limit, but may have spent it behind other calls.
// It waits for as long as those keep being answered, and reports whether the call is done.
func (s *mounted) outwaitOthers(ctx context.Context, up *upstream, f *flight, done <-chan struct{}, limit time.Duration) bool {
	if !f.crowded.Load() {
		return false
	}
	others, pinged := s.traffic.underWay(), false
	for !up.wait(ctx, done, limit) {
		before := len(others)
		if others = slices.DeleteFunc(others, func(other *flight) bool { return other.answered.Load() }); len(others) < before {
			continue
		}
		// Nothing moves. If a ping is slow to be answered, the server was blocked until now.
		if asked := time.Now(); pinged || !up.answers(ctx, s.patience()) || time.Since(asked) < limit/10 {
			return up.wait(ctx, done, 0)
		}
		pinged = true
	}
	return true
}

// leftovers are the calls that were given up on a shared command. It may answer
// pings while they still hold a lock or all its threads, for which no other episode is to pay.
type leftovers struct {
	mu      sync.Mutex
	first   *binding        // whose call the first was
	several bool            // another episode has left one too
	working map[string]bool // the tools that have answered since the last
}

func (l *leftovers) add(b *binding) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.first = cmp.Or(l.first, b)
	l.several, l.working = l.several || l.first != b, map[string]bool{}
}

func (l *leftovers) answered(tool string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.first != nil {
		l.working[tool] = true
	}
}

// mayBlock reports whether another episode's call may be why b's call of a tool has hung.
func (l *leftovers) mayBlock(b *binding, tool string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.first != nil && (l.several || l.first != b) && !l.working[tool]
}

package server

import (
	"sync"
	"time"
)

// A budget bounds the memory that large messages take together. A request that doesn't fit is
// refused. A reply can't be, as its step has run, so it overdraws. Either makes room for the
// next, by cutting the connections that are slow to send or take a large message.
type budget struct {
	limit int64
	onCut func()

	mu        sync.Mutex
	used      int64
	inTransit map[*claim]struct{}
}

// A claim is one message's share of a budget. A nil claim holds nothing.
type claim struct {
	budget *budget
	size   int64
	since  time.Time
	cut    func()  // fails the read or write that is under way
	behind *outlet // set if it waits for that, and is not itself in transit
}

// timeFor returns how long a peer that is not slow may take over a message.
func timeFor(size int64) time.Duration {
	return slowAfter + time.Duration(size)*time.Second/slowBytesPerSecond
}

// claim starts a claim for a message that is in transit.
func (b *budget) claim(cut func()) *claim {
	c := &claim{budget: b, since: time.Now(), cut: cut}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.inTransit[c] = struct{}{}
	return c
}

// claimReply returns the claim of a reply that is about to be written.
func (b *budget) claimReply(size int, cut func()) *claim {
	c := b.claim(cut)
	c.grow(int64(size), true)
	return c
}

// grow raises the claim to size. It reports false if there is no room, and it may not overdraw.
func (c *claim) grow(size int64, overdraw bool) bool {
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.used+size-c.size > b.limit {
		if b.cutSlowPeers(); !overdraw {
			return false
		}
	}
	b.used, c.size = b.used+size-c.size, size
	return true
}

// cutSlowPeers runs with the mutex held, so that no transfer is cut after it is over.
func (b *budget) cutSlowPeers() {
	now := time.Now()
	for c := range b.inTransit {
		if c.behind != nil {
			if c.behind.cutIfSlow(now) {
				b.onCut()
			}
		} else if now.Sub(c.since) > timeFor(c.size) {
			delete(b.inTransit, c)
			c.cut()
			b.onCut()
		}
	}
}

// arrived says that the message is whole, so the peer is no longer what it waits for.
func (c *claim) arrived() {
	if c != nil {
		c.budget.mu.Lock()
		defer c.budget.mu.Unlock()
		delete(c.budget.inTransit, c)
	}
}

// release may be called again.
func (c *claim) release() {
	if c != nil {
		c.budget.mu.Lock()
		defer c.budget.mu.Unlock()
		delete(c.budget.inTransit, c)
		c.budget.used, c.size = c.budget.used-c.size, 0
	}
}

func (b *budget) inUse() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used
}

// isSpent reports whether a large reply would overdraw, and if so makes room for a retry.
func (b *budget) isSpent() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.used < b.limit {
		return false
	}
	b.cutSlowPeers()
	return true
}

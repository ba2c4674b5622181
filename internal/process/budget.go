package process

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/gymd-dev/gymd/internal/driver"
)

// A Budget limits what processes hold together, such as memory. They report what they hold, and past the limit
// steps wait for room. One step at a time may still go on, with as many processes as it needs: idle episodes
// may hold the whole budget, and they end only if steps run.
type Budget struct {
	limit int64
	turns *Queue // has one slot, for the step that goes on

	mu     sync.Mutex
	used   int64
	room   chan struct{} // closed while used is within the limit
	holder driver.Step   // of the slot
}

// NewBudget returns a budget. name is that of its queue.
func NewBudget(name string, limit int64) *Budget {
	b := &Budget{limit: limit, turns: NewQueue(name, 1), room: make(chan struct{})}
	close(b.room)
	return b
}

// Add records a change in what is held.
func (b *Budget) Add(change int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	had := b.used <= b.limit
	b.used += change
	if has := b.used <= b.limit; has && !had {
		close(b.room)
	} else if had && !has {
		b.room = make(chan struct{})
	}
}

// Allows reports whether ctx's step may go on. Work outside any step always may.
func (b *Budget) Allows(ctx context.Context) bool {
	step, inStep := ctx.Value(driver.StepKey{}).(driver.Step)
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used <= b.limit || !inStep || step == b.holder
}

// Await waits for room, or for the step's turn to go on without it. endTurn is nil unless it got the turn.
func (b *Budget) Await(ctx context.Context) (endTurn func(), _ error) {
	b.mu.Lock()
	room := b.room
	b.mu.Unlock()
	if _, gotTurn, err := await(ctx, b.turns, time.Time{}, room); !gotTurn {
		return nil, err
	}
	step, _ := ctx.Value(driver.StepKey{}).(driver.Step)
	b.setHolder(step)
	return func() {
		b.setHolder(nil)
		b.turns.Release()
	}, nil
}

func (b *Budget) setHolder(step driver.Step) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.holder = step
}

// HalfOfMemory is half of what the machine has, or of what this process's cgroup allows.
func HalfOfMemory() int64 {
	least := uint64(math.MaxInt64)
	for _, find := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if limit, err := find(); err == nil { // else there is no such limit
			least = min(least, limit)
		}
	}
	return int64(least / 2)
}

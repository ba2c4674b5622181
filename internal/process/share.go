package process

import (
	"context"
	"time"
)

// A Share is what one piece of work has of some cores and of a budget of memory. It holds
// no core while it waits for memory, which only others' work can free.
type Share struct {
	Cores  *Queue
	Memory *Budget

	hasCore bool
	endTurn func() // set while it goes on past the limit on memory
}

// Acquire gives up any core, and waits until the work has one and may use memory. Work that has had a core for long
// gives a delay, and goes behind all that arrives within that time. So quick work goes first, and none starves.
func (s *Share) Acquire(ctx context.Context, delay time.Duration) (err error) {
	for err == nil {
		s.ReleaseCore()
		var rank time.Time // its step's arrival
		if delay > 0 {
			rank = time.Now().Add(delay)
		}
		if _, s.hasCore, err = await[struct{}](ctx, s.Cores, rank, nil); err != nil || s.Memory.Allows(ctx) {
			break
		}
		s.ReleaseCore()
		s.endTurn, err = s.Memory.Await(ctx)
	}
	return err
}

// MayGoOn reports whether the work can compute without Acquire.
func (s *Share) MayGoOn(ctx context.Context) bool {
	return s.hasCore && s.Cores.Waiting() == 0 && s.Memory.Allows(ctx)
}

// ReleaseCore gives back its core, if it has one.
func (s *Share) ReleaseCore() {
	if s.hasCore {
		s.hasCore = false
		s.Cores.Release()
	}
}

// Release gives back all that it has. Call it once, also after Acquire has failed.
func (s *Share) Release() {
	if s.ReleaseCore(); s.endTurn != nil {
		s.endTurn()
	}
}

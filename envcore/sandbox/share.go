package sandbox

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/gymd-dev/gymd/internal/process"
)

// cores bounds how many programs compute at once, in all sandboxes. The kernel
// alone would share the machine by process, and so leave the server next to nothing among many loops.
var cores = process.NewQueue("cores", runtime.GOMAXPROCS(0))

// A program that has computed for a time goes behind all that arrives within handicap times as long.
const handicap = 100

// A share is what a running program has of the cores and of the sandbox's memory.
// It holds no core while it waits for anything else, so programs that call each other can't deadlock.
type share struct {
	ctx     context.Context
	memory  *process.Budget
	hasCore bool
	endTurn func() // set while it goes on past the limit on memory
}

// acquire waits until the program has a core and may use memory. computed is its CPU time in this step.
func (s *share) acquire(computed time.Duration) (err error) {
	for err == nil {
		s.releaseCore()
		var rank time.Time // its step's arrival
		if computed > 0 {
			rank = time.Now().Add(handicap * computed)
		}
		if err = cores.AcquireAt(s.ctx, rank); err != nil {
			break
		}
		if s.hasCore = true; s.memory.Allows(s.ctx) {
			return nil
		}
		s.releaseCore()
		s.endTurn, err = s.memory.Await(s.ctx)
	}
	return interruption(err)
}

// mayGoOn reports whether the program can compute without acquire.
func (s *share) mayGoOn() bool { return s.hasCore && cores.Waiting() == 0 && s.memory.Allows(s.ctx) }

func (s *share) releaseCore() {
	if s.hasCore {
		s.hasCore = false
		cores.Release()
	}
}

func (s *share) release() {
	if s.releaseCore(); s.endTurn != nil {
		s.endTurn()
	}
}

// interruption returns what the end of its context means for a program.
func interruption(err error) error {
	if errors.Is(err, context.Canceled) {
		return violationf("The call was cancelled.")
	}
	return failure("the code was still running at its caller's deadline")
}

package envcore

import (
	"fmt"
	"io"
	"math/rand/v2"
)

// An episode is the session's own record of what has happened since the last reset.
type episode struct {
	id      string
	seed    uint64
	steps   int
	total   float64
	started bool
	log     stepLog // changed only under the session's mutex

	done, truncated bool
	endReason       string
	fault           *Error

	// observation is the last of the environment's own type, for the observe tool.
	observation []byte

	// instanceLost says that a fault took the state, in this episode or after its end.
	instanceLost bool
	// restarted is true until an agent has been told that production began this episode.
	restarted bool
	// seedUnreported is true from a reset that nobody asked for until the first step.
	seedUnreported bool
}

// An instance is an author's environment, with the random numbers that it draws from.
type instance struct {
	env    any
	source rand.PCG
	rand   *rand.Rand
	fault  *Error // guarded by the session's mutex; fails the call that sees it
}

func newInstance(env any) *instance {
	inst := &instance{env: env}
	inst.rand = rand.New(&inst.source)
	return inst
}

// seed restarts the random numbers. The constant is part of what a seed means:
// another one would change every recorded episode.
func (inst *instance) seed(seed uint64) { inst.source.Seed(seed, seed^0x9e3779b97f4a7c15) }

// close closes the environment, if there is one and it can be closed.
func (inst *instance) close() (err error) {
	if inst == nil {
		return nil
	}
	closer, ok := inst.env.(io.Closer)
	if !ok {
		return nil
	}
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("the environment panicked in Close: %v", r)
		}
	}()
	return closer.Close()
}

package envcore

import (
	"fmt"
	"io"
	"math/rand/v2"
	"time"
)

// An instance is an author's environment, with the random numbers that it draws from.
type instance struct {
	env          any
	source       rand.PCG
	rand         *rand.Rand
	interpreters interpreters
	borrower     borrower
	counted      chan struct{} // holds its token, under a cap
	fault        *Error        // guarded by the session's mutex; fails the call that sees it
}

func newInstance(env any) *instance {
	inst := &instance{env: env}
	inst.rand = rand.New(&inst.source)
	return inst
}

// capPatience bounds the wait for an old instance, so that one which hangs can't block its kind for good.
const capPatience = 5 * time.Second

func (c *call) makeInstance() error {
	kind, inst := c.session.kind, newInstance(nil)
	if kind.live != nil {
		select {
		case kind.live <- struct{}{}:
			inst.counted = kind.live
		case <-time.After(capPatience):
		}
	}
	defer func() {
		if c.instance == nil {
			inst.uncount()
		}
	}()
	env, err := kind.create(c)
	if err != nil {
		return &Error{Code: CodeFactory, Fault: true, Message: "the environment could not be made: " + err.Error(), cause: err}
	}
	inst.env, c.instance = env, inst
	return nil
}

// adopt makes an instance of a clone. It doesn't wait for the cap, which its session has passed.
func (k *Kind) adopt(env any) *instance {
	inst := newInstance(env)
	select {
	case k.live <- struct{}{}:
		inst.counted = k.live
	default:
	}
	return inst
}

func (inst *instance) uncount() {
	if inst.counted != nil {
		<-inst.counted
	}
}

// seed restarts the random numbers. The constant is part of what a seed means:
// another one would change every recorded episode.
func (inst *instance) seed(seed uint64) { inst.source.Seed(seed, seed^0x9e3779b97f4a7c15) }

// endEpisode frees what only an episode that is under way needs.
func (inst *instance) endEpisode() {
	inst.interpreters.close()
	inst.borrower.swap(nil).giveBack()
}

func (inst *instance) mayBlockInClose() bool {
	if inst == nil {
		return false
	}
	_, closes := inst.env.(io.Closer)
	return closes || inst.interpreters != interpreters{} || inst.borrower.inDebt()
}

// close closes the environment, if there is one and it can be closed.
func (inst *instance) close() (err error) {
	if inst == nil {
		return nil
	}
	defer inst.uncount()
	defer func() { inst.borrower.swap(nil).giveBack() }()
	inst.interpreters.close()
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

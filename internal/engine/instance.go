package engine

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
)

// An instance is a driver's, with the random numbers that it draws from and what its episode holds.
type instance struct {
	driver.Instance
	source       rand.PCG
	rand         *rand.Rand
	interpreters interpreters
	leases       leases
	counted      chan struct{}  // holds its token, under a cap
	fault        *envcore.Error // guarded by the session's mutex; fails the call that sees it
}

func newInstance() *instance {
	inst := new(instance)
	inst.rand = rand.New(&inst.source)
	return inst
}

// capPatience bounds the wait for an old instance, so that one which hangs can't block its kind for good.
const capPatience = 5 * time.Second

// open gives the call an instance, unless it has one.
func (c *call) open() (err error) {
	if c.instance != nil {
		return nil
	}
	kind, inst := c.session.kind, newInstance()
	if kind.OpenInstances != nil {
		select {
		case kind.OpenInstances <- struct{}{}:
			inst.counted = kind.OpenInstances
		case <-time.After(capPatience):
		}
	}
	defer func() {
		if c.instance == nil {
			inst.uncount()
		}
	}()
	if inst.Instance, err = kind.Driver.Open(c.context()); err != nil {
		failure := asFault(err)
		failure.Code, failure.Reason, failure.Message = envcore.CodeFactory, "", "the environment could not be made: "+err.Error()
		return failure
	}
	c.instance = inst
	return nil
}

// adopt makes an instance of a fork's copy. It doesn't wait for the cap, which its session has passed.
func adopt(kind *driver.Kind, env driver.Instance) *instance {
	inst := newInstance()
	inst.Instance = env
	select {
	case kind.OpenInstances <- struct{}{}:
		inst.counted = kind.OpenInstances
	default:
	}
	return inst
}

func (inst *instance) uncount() {
	if inst.counted != nil {
		<-inst.counted
	}
}

// seedRand restarts the random numbers. The constant is part of what a seed means:
// another one would change every recorded episode.
func (inst *instance) seedRand(seed uint64) { inst.source.Seed(seed, seed^0x9e3779b97f4a7c15) }

// holdings are the processes that an episode has while it is under way.
type holdings struct {
	interpreters interpreters
	leases       map[driver.Pool]driver.Lease
}

func (h holdings) release() {
	h.interpreters.close()
	for _, lease := range h.leases {
		lease.Release()
	}
}

func (inst *instance) swapHoldings(next holdings) (old holdings) {
	old.interpreters, inst.interpreters = inst.interpreters, next.interpreters
	old.leases = inst.leases.swap(next.leases)
	return old
}

func (inst *instance) endEpisode() { inst.swapHoldings(holdings{}).release() }

func (inst *instance) holdsProcesses() bool {
	return inst.interpreters != interpreters{} || inst.leases.any()
}

// close closes the environment, if there is one.
func (inst *instance) close() (err error) {
	if inst == nil {
		return nil
	}
	defer inst.uncount()
	defer inst.endEpisode()
	inst.interpreters.close() // first, in case the environment hangs
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("the environment panicked in Close: %v", r)
		}
	}()
	return inst.Close()
}

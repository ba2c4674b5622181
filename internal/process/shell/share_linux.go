//go:build amd64 || arm64

package shell

import (
	"context"
	"runtime"
	"time"

	"github.com/gymd-dev/gymd/internal/process"
)

// gymd's own limits leave out the wait for a core, but a command may have limits of its own, as tests often do. So no
// more start at once than there are cores. Jobs have a queue of their own, as they keep their place for much longer.
var (
	commandCores = process.NewQueue("cores for commands", runtime.GOMAXPROCS(0))
	jobCores     = process.NewQueue("cores for tests", runtime.GOMAXPROCS(0))
)

const (
	// A command gives up its place when it sleeps or after this long, so that loops don't hold up quick commands.
	commandSlice = 250 * time.Millisecond

	// A job gives up its place only after it has slept for this long, and so have the services that it may call.
	jobPatience = time.Second
)

// A share is a call's place among the cores, and its turn to go on if the machines together are short of memory.
type share struct {
	cores   *process.Queue // nil once the place is given up
	since   time.Time      // when a command got it, or a job last computed
	endTurn func()
}

func acquire(ctx context.Context, cores *process.Queue, memory *process.Budget) (_ *share, err error) {
	s := &share{}
	for err == nil {
		if err = cores.Acquire(ctx); err != nil {
			break
		}
		if s.endTurn != nil || memory.Allows(ctx) {
			s.cores, s.since = cores, time.Now()
			return s, nil
		}
		cores.Release()
		s.endTurn, err = memory.Await(ctx)
	}
	s.release()
	return nil, err
}

func (s *share) observe(now time.Time, computing bool) {
	switch held := now.Sub(s.since); {
	case s.cores == jobCores && computing:
		s.since = now
	case s.cores == jobCores && held > jobPatience, s.cores == commandCores && (!computing || held > commandSlice):
		s.releaseCore()
	}
}

func (s *share) releaseCore() {
	if s.cores != nil {
		s.cores.Release()
		s.cores = nil
	}
}

func (s *share) release() {
	if s.releaseCore(); s.endTurn != nil {
		s.endTurn()
	}
}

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
	process.Share
	since time.Time // when a command got its place, or a job last computed
}

func acquire(ctx context.Context, cores *process.Queue, memory *process.Budget) (*share, error) {
	s := &share{Share: process.Share{Cores: cores, Memory: memory}}
	if err := s.Acquire(ctx, 0); err != nil {
		s.Release()
		return nil, err
	}
	s.since = time.Now()
	return s, nil
}

func (s *share) observe(now time.Time, computing bool) {
	switch held := now.Sub(s.since); {
	case s.Cores == jobCores && computing:
		s.since = now
	case s.Cores == jobCores && held > jobPatience, s.Cores == commandCores && (!computing || held > commandSlice):
		s.ReleaseCore()
	}
}

package engine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/internal/wire"
)

// A Session runs episodes, one after another, on its own instance of an environment.
// It is safe for concurrent use: requests take turns.
type Session struct {
	spec   envcore.Spec
	kind   *driver.Kind
	router driver.Router // of the session's mode
	opts   Options
	turn   chan struct{} // full while a request runs

	mu        sync.Mutex
	running   *call
	watchdog  watchdog
	instance  *instance // nil before the first request and after a fault
	episode   episode
	resets    int           // replays aside; an Agent is valid while this stands still
	retiring  int           // instances that are out of use and not yet closed
	retired   chan struct{} // made by Close, and closed when there are none
	recording bool
	closed    bool
}

type request struct {
	Request
	exchange *exchange
	snapshot *snapshot
	replay   *journal.Entry
}

// NewSession returns a session of a kind. Its instance is opened by the first request.
func NewSession(kind *envcore.Kind, opts Options) *Session {
	spec, core := kind.Spec(), driver.Reveal(kind)
	opts.StepTimeout = cmp.Or(opts.StepTimeout, envcore.DefaultStepTimeout)
	if opts.MaxSteps = cmp.Or(opts.MaxSteps, spec.MaxSteps); opts.Mode == envcore.Production {
		opts.MaxSteps = 0
	}
	opts.Logger = cmp.Or(opts.Logger, slog.Default())
	return &Session{spec: spec, kind: core, router: core.Routers[opts.Mode], opts: opts, turn: make(chan struct{}, 1)}
}

// Do waits for the session's turn and runs a request. It answers at the deadline even
// if the environment ignores its context; an earlier deadline in ctx counts too.
//
// The error is an *envcore.Error, or the error of a ctx that ended before the request's turn.
func (s *Session) Do(ctx context.Context, req Request) (Outcome, error) {
	if req.Abandoned != nil {
		return s.do(ctx, request{Request: req})
	}
	return s.doAside(ctx, request{Request: req})
}

// Status describes the episode as the last request left it. It doesn't wait for the turn.
func (s *Session) Status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := &s.episode
	return Status{EpisodeID: e.id, Steps: e.steps, Total: e.total, Started: e.started, Done: e.done, Fault: e.fault != nil, EndReason: e.endReason, Busy: s.running != nil}
}

// doAside runs the environment on a goroutine that can be left behind.
func (s *Session) doAside(ctx context.Context, req request) (Outcome, error) {
	var reply struct {
		ready sync.WaitGroup
		out   Outcome
		err   error
	}
	reply.ready.Add(1)
	req.Abandoned = func(err error) {
		reply.err = err
		reply.ready.Done()
	}
	go func() {
		growStack(0)
		if out, err := s.do(ctx, req); !errors.Is(err, ErrAbandoned) {
			reply.out, reply.err = out, err
			reply.ready.Done()
		}
	}()
	reply.ready.Wait()
	return reply.out, reply.err
}

// growStack gives a new goroutine the stack that a tool call needs. Growing it
// later, twice and with more to copy, costs a tenth of a POSTed call.
//
//go:noinline
func growStack(i int) byte {
	var frame [6 << 10]byte
	return frame[i]
}

// closePatience is how long Close waits for an instance that is still busy.
const closePatience = 2 * time.Second

// Close ends the session and closes its instance. A request that is running is refused.
// Its instance is closed once it returns, which Close awaits for two seconds.
func (s *Session) Close() (err error) {
	s.mu.Lock()
	running, inst := s.running, s.instance
	s.closed, s.instance = true, nil
	s.watchdog.stop()
	s.mu.Unlock()
	if running != nil {
		running.abandon(errClosed())
	} else {
		err = inst.close()
	}

	s.mu.Lock()
	if s.retiring > 0 && s.retired == nil {
		s.retired = make(chan struct{})
	}
	retired := s.retired
	s.mu.Unlock()
	if retired != nil {
		select {
		case <-retired:
		case <-time.After(closePatience):
			s.log().Warn("an instance is still busy, and stays open")
		}
	}
	return err
}

// Refuse makes the session refuse all requests from now on, without waiting. Close must follow.
func (s *Session) Refuse() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
}

// TryClose is Close for a caller that must not wait. It reports false, and does nothing, if it might have to.
func (s *Session) TryClose() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running != nil || s.retiring > 0 || (s.instance != nil && (!s.kind.ClosesAtOnce || s.instance.holdsProcesses())) {
		return false
	}
	_ = s.instance.close() // it has nothing that can fail
	s.closed, s.instance = true, nil
	s.watchdog.stop()
	return true
}

// retire closes an instance that a fault has taken out of use.
func (s *Session) retire(inst *instance) {
	if err := inst.close(); err != nil {
		s.log().Warn("closing an instance failed", "error", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.retiring--; s.retiring == 0 && s.retired != nil {
		close(s.retired)
		s.retired = nil
	}
}

func (s *Session) log() *slog.Logger { return s.opts.Logger.With("env", s.spec.Name) }

// panicked must be called while the panic is being recovered, to log its stack.
func (s *Session) panicked(value any) *envcore.Error {
	s.log().Error("panic", "value", value, "stack", string(debug.Stack()))
	return wire.Fault(envcore.ReasonPanic, "the environment panicked: %v", value)
}

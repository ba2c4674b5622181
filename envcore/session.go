package envcore

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/journal"
)

// DefaultStepTimeout is below the 60 s that OpenEnv's client waits for a reply.
const DefaultStepTimeout = 50 * time.Second

// A session is the [engine.Session] behind every transport.
type session struct {
	kind *Kind
	opts engine.Options
	mode Mode
	turn chan struct{} // full while a request runs

	mu        sync.Mutex
	running   *call
	watchdog  watchdog
	instance  *instance // nil before the first request and after a fault
	episode   episode
	resets    int           // an Agent is valid while this stands still
	retiring  int           // instances that are out of use and not yet closed
	retired   chan struct{} // made by Close, and closed when there are none
	recording bool
	closed    bool
}

// The operations that only the step path itself asks for.
const (
	opCode engine.Op = iota + 100 // a CodeAction, which arrives as a step
	opFork                        // takes a snapshot
	opRead                        // runs an MCP handler for a resource, a prompt or a completion
)

type request struct {
	engine.Request
	exchange *exchange
	snapshot *snapshot
	replay   *journal.Entry
}

func (k *Kind) newSession(opts engine.Options) *session {
	opts.StepTimeout = cmp.Or(opts.StepTimeout, DefaultStepTimeout)
	opts.MaxSteps = cmp.Or(opts.MaxSteps, k.spec.MaxSteps)
	mode := Simulation
	if opts.Production {
		mode, opts.MaxSteps = Production, 0
	}
	if opts.Logger == nil {
		opts.Logger = slog.Default()
	}
	return &session{kind: k, opts: opts, mode: mode, turn: make(chan struct{}, 1)}
}

func (s *session) Do(ctx context.Context, req engine.Request) (engine.Outcome, error) {
	if req.Abandoned != nil {
		return s.do(ctx, &request{Request: req})
	}
	return s.doAside(ctx, request{Request: req})
}

func (s *session) Status() engine.Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := &s.episode
	return engine.Status{EpisodeID: e.id, Steps: e.steps, Total: e.total, Started: e.started, Done: e.done, Fault: e.fault != nil, EndReason: e.endReason, Busy: s.running != nil}
}

// doAside runs the environment on a goroutine that can be left behind.
func (s *session) doAside(ctx context.Context, req request) (engine.Outcome, error) {
	type reply struct {
		out engine.Outcome
		err error
	}
	replies := make(chan reply, 1)
	req.Abandoned = func(err error) { replies <- reply{err: err} }
	go func() {
		growStack(0)
		if out, err := s.do(ctx, &req); !errors.Is(err, engine.ErrAbandoned) {
			replies <- reply{out, err}
		}
	}()
	r := <-replies
	return r.out, r.err
}

// growStack gives a new goroutine the stack that a tool call needs. Growing it
// later, twice and with more to copy, costs a tenth of a POSTed call.
//
//go:noinline
func growStack(i int) byte {
	var frame [6 << 10]byte
	return frame[i]
}

func (s *session) do(ctx context.Context, req *request) (out engine.Outcome, err error) {
	c, err := s.begin(ctx, req)
	if err != nil {
		return engine.Outcome{}, err
	}
	returned := false
	defer func() {
		if r := recover(); r != nil {
			err = s.panicked(r)
		} else if !returned {
			c.abandon(fault(ReasonPanic, "the environment called runtime.Goexit"))
		}
		if err = c.finish(&out, err); err != nil {
			out = engine.Outcome{}
		}
	}()
	if out, err = c.run(req); err == nil && out.Counted {
		err = c.acceptStep(&out)
	}
	returned = true
	return out, err
}

// closePatience is how long Close waits for an instance that is still busy.
const closePatience = 2 * time.Second

func (s *session) Close() (err error) {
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

func (s *session) TryClose() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running != nil || s.retiring > 0 || s.instance.mayBlockInClose() {
		return false
	}
	_ = s.instance.close() // it has nothing that can fail
	s.closed, s.instance = true, nil
	s.watchdog.stop()
	return true
}

// retire closes an instance that a fault has taken out of use.
func (s *session) retire(inst *instance) {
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

func (s *session) log() *slog.Logger { return s.opts.Logger.With("env", s.kind.Name()) }

func errClosed() *Error { return &Error{Code: CodeSession, Message: "the session is closed"} }

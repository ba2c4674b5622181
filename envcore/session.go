package envcore

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/gymd-dev/gymd/internal/journal"
)

// DefaultStepTimeout is below the 60 s that OpenEnv's client waits for a reply.
const DefaultStepTimeout = 50 * time.Second

// ErrAbandoned is what [Session.Do] returns for a request that was already answered
// through its Abandoned function.
var ErrAbandoned = errors.New("the request was abandoned")

// SessionOptions configure a [Session]. The zero value is ready to use.
type SessionOptions struct {
	Mode        Mode
	StepTimeout time.Duration // zero means DefaultStepTimeout
	MaxSteps    int           // zero means the limit in the kind's Spec
	Executor    Executor      // runs Python, for code mode and for a kind with RunsCode
	CodeMode    bool          // lets code call the tools of an [MCPEnvironment]
	Logger      *slog.Logger  // receives faults; nil means slog.Default

	// Recorder is the server's store. A request is answered only once it has been recorded.
	Recorder journal.Recorder
}

// A Session runs episodes, one after another, on its own instance of an environment.
// It is safe for concurrent use: requests take turns.
//
// Transports are built on it. Tests are easier to write with package envtest.
type Session struct {
	kind *Kind
	opts SessionOptions
	turn chan struct{} // full while a request runs

	mu        sync.Mutex
	running   *call
	instance  *instance // nil before the first request and after a fault
	episode   episode
	resets    int           // an Agent is valid while this stands still
	retiring  int           // instances that are out of use and not yet closed
	retired   chan struct{} // made by Close, and closed when there are none
	recording bool
	closed    bool
}

// An Op is a kind of [Request].
type Op uint8

// The operations of a session.
const (
	OpReset      Op = iota + 1 // Data holds the options, if any
	OpStep                     // Data holds the action
	OpState                    // reads the state
	OpListTools                // lists the tools of the session's mode
	OpCallTool                 // calls Tool with the arguments in Data
	OpTrajectory               // reads the episode's [Trajectory]

	opCode // a CodeAction, which arrives as a step
	opFork // takes a snapshot
	opRead // runs an MCP handler for a resource, a prompt or a completion
)

// A Request asks a session to do one thing.
type Request struct {
	Op   Op
	Data []byte // JSON, which must not change after the request is made
	Tool string

	// Timeout replaces the session's step timeout, unless it is zero.
	Timeout time.Duration

	// Abandoned is optional. It saves a transport a goroutine for each request: with it,
	// the environment runs on the goroutine that called Do. If that can't return in time,
	// Abandoned gets the error on another goroutine, and Do, if it ever returns,
	// returns ErrAbandoned.
	Abandoned func(*Error)

	// Receipt is recorded with the request, once its reply has been filled in.
	Receipt *journal.Receipt

	exchange *exchange
	snapshot *snapshot
	replay   *journal.Entry
}

// NewSession returns a session of this kind. Its instance is made by the first request.
func (k *Kind) NewSession(opts SessionOptions) *Session {
	opts.StepTimeout = cmp.Or(opts.StepTimeout, DefaultStepTimeout)
	opts.MaxSteps = cmp.Or(opts.MaxSteps, k.spec.MaxSteps)
	if opts.Mode == Production {
		opts.MaxSteps = 0
	}
	if opts.Logger == nil {
		opts.Logger = slog.Default()
	}
	return &Session{kind: k, opts: opts, turn: make(chan struct{}, 1)}
}

// Do waits for the session's turn and runs a request. It answers at the deadline even
// if the environment ignores its context; an earlier deadline in ctx counts too.
//
// The error is an [*Error], or the error of a ctx that ended before the request's turn.
func (s *Session) Do(ctx context.Context, req Request) (Outcome, error) {
	if req.Abandoned != nil {
		return s.do(ctx, &req)
	}
	return s.doAside(ctx, req)
}

// doAside runs the environment on a goroutine that can be left behind.
func (s *Session) doAside(ctx context.Context, req Request) (Outcome, error) {
	type reply struct {
		out Outcome
		err error
	}
	replies := make(chan reply, 1)
	req.Abandoned = func(err *Error) { replies <- reply{err: err} }
	go func() {
		if out, err := s.do(ctx, &req); !errors.Is(err, ErrAbandoned) {
			replies <- reply{out, err}
		}
	}()
	r := <-replies
	return r.out, r.err
}

func (s *Session) do(ctx context.Context, req *Request) (out Outcome, err error) {
	c, err := s.begin(ctx, req)
	if err != nil {
		return Outcome{}, err
	}
	returned := false
	defer func() {
		if r := recover(); r != nil {
			err = s.panicked(r)
		} else if !returned {
			c.abandon(fault(ReasonPanic, "the environment called runtime.Goexit"))
		}
		if err = c.finish(&out, err); err != nil {
			out = Outcome{}
		}
	}()
	if out, err = c.run(req); err == nil && out.counted {
		err = c.acceptStep(&out)
	}
	returned = true
	return out, err
}

// closePatience is how long Close waits for an instance that is still busy.
const closePatience = 2 * time.Second

// Close ends the session and closes its instance. A request that is running is answered
// with [CodeSession]. Its instance is closed once it returns, which Close awaits for two seconds.
func (s *Session) Close() (err error) {
	s.mu.Lock()
	running, inst := s.running, s.instance
	s.closed, s.instance = true, nil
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

func (s *Session) log() *slog.Logger { return s.opts.Logger.With("env", s.kind.Name()) }

func errClosed() *Error { return &Error{Code: CodeSession, Message: "the session is closed"} }

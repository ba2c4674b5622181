// Package engine is how gymd's transports, checker and tools drive the step path. Package envcore
// implements it. It is apart so that this plumbing is not in the API that authors depend on.
package engine

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/gymd-dev/gymd/internal/journal"
)

// A Kind is an *envcore.Kind.
type Kind interface{ Name() string }

// Options configure a [Session]. The zero value is ready to use.
type Options struct {
	Production  bool
	StepTimeout time.Duration // zero means envcore.DefaultStepTimeout
	MaxSteps    int           // zero means the limit in the kind's Spec
	Executor    any           // an envcore.Executor, for code mode and for a kind with RunsCode
	Grader      any           // a *mathverify.Grader; nil means that of the default interpreter
	CodeMode    bool
	Logger      *slog.Logger // receives faults; nil means slog.Default

	// Recorder is the server's store. A request is answered only once it has been recorded.
	Recorder journal.Recorder

	// Observer is optional.
	Observer Observer
}

// GraderKey is the key under which a step's context holds [Options.Grader].
type GraderKey struct{}

// A Session runs episodes, one after another, on its own instance of an environment.
// It is safe for concurrent use: requests take turns.
type Session interface {
	// Do waits for the session's turn and runs a request. It answers at the deadline even
	// if the environment ignores its context; an earlier deadline in ctx counts too.
	//
	// The error is an *envcore.Error, or the error of a ctx that ended before the request's turn.
	Do(ctx context.Context, req Request) (Outcome, error)

	// Fork makes each of into, which are new sessions of the same kind, an independent copy of
	// this one. With no seeds all have the same future as this session; otherwise each draws from
	// its own seed from here on. A session with no episode yet forks into sessions with none.
	// After an error the caller closes all of into.
	Fork(ctx context.Context, into []Session, seeds []uint64) error

	// Restore rebuilds a recorded episode in a new session, by replaying it. It calls no rubric:
	// the recorded rewards stand. The error says why the result would not be the same episode.
	Restore(ctx context.Context, entries []journal.Entry) error

	// Rerun replays a recorded episode that has no fault in a new session, and returns nil if each
	// observation, reward and done is the same. Unlike Restore it calls the rubric and runs Python,
	// and leaves it to the caller whether side effects may be repeated. The error is that of ctx.
	Rerun(ctx context.Context, entries []journal.Entry) (*Difference, error)

	// Record makes the session keep its episodes' steps from now on, as [OpTrajectory] also does.
	Record()

	// Status describes the episode as the last request left it. It doesn't wait for the turn.
	Status() Status

	// NewAgent returns an agent for the current episode. In production mode, where
	// episodes follow one another with no reset, it lasts as long as the session.
	NewAgent() Agent

	// Close ends the session and closes its instance. A request that is running is refused.
	// Its instance is closed once it returns, which Close awaits for two seconds.
	Close() error

	// TryClose is Close for a caller that must not wait. It reports false, and does nothing, if it might have to.
	TryClose() bool
}

// An Agent is what a standard MCP client may do with a session: call its tools, and
// read resources and prompts. It ends at the session's next reset, so that a late call
// never lands in another episode.
type Agent interface {
	// Revoked reports whether the session has been reset or closed.
	Revoked() bool

	// Context returns a context for the kind's MCP server. Requests of an MCP connection that is
	// made with it, or of an HTTP request that carries it, go through the agent's session.
	Context(parent context.Context) context.Context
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
	OpTrajectory               // reads the episode's trajectory
	OpTruncate                 // ends the episode where its policy stopped; Data may hold a reason
)

// A Request asks a session to do one thing.
type Request struct {
	Op   Op
	Data []byte // JSON, which must not change after the request is made
	Tool string

	// Timeout replaces the session's step timeout, unless it is zero.
	Timeout time.Duration

	// Header holds those of the caller's headers that [ForwardedHeaders] names.
	Header map[string][]string

	// Abandoned is optional. It saves a transport a goroutine for each request: with it,
	// the environment runs on the goroutine that called Do. If that can't return in time,
	// Abandoned gets the error on another goroutine, and Do, if it ever returns,
	// returns ErrAbandoned.
	Abandoned func(error)

	// Receipt is recorded with the request, once its reply has been filled in.
	Receipt *journal.Receipt
}

// ErrAbandoned is what [Session.Do] returns for a request that was already answered
// through its Abandoned function.
var ErrAbandoned = errors.New("the request was abandoned")

// A Difference is the first place at which [Session.Rerun] did not get what was recorded.
type Difference struct {
	Step int // 0 is the reset
	What string
}

// A Status is a glance at a session's episode.
type Status struct {
	EpisodeID            string
	Steps                int
	Total                float64
	Started, Done, Fault bool
	Busy                 bool // a request is running
	EndReason            string
}

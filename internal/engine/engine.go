// Package engine runs episodes. Every transport, the checker and tests drive an environment
// through a [Session], and every action takes the one path in step.go.
//
// It imports the contract, package envcore, and reaches environments through package driver.
package engine

import (
	"errors"
	"log/slog"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/answer/mathverify"
	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// Options configure a [Session]. The zero value is ready to use.
type Options struct {
	Mode         envcore.Mode
	StepTimeout  time.Duration      // zero means envcore.DefaultStepTimeout
	MaxSteps     int                // zero means the limit in the kind's Spec
	Executor     envcore.Executor   // for code mode and for a kind with RunsCode
	Grader       *mathverify.Grader // nil means that of the default interpreter
	RequireReset bool               // refuse steps in a session that has had no reset
	CodeMode     bool
	Logger       *slog.Logger // receives faults; nil means slog.Default

	// Recorder is the server's store. A request is answered only once it has been recorded.
	Recorder journal.Recorder

	// Queues is optional. With it, load may refuse a request before it starts.
	Queues *Queues

	// Observer is optional.
	Observer *Observer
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

	// Only the engine itself asks for these.
	opFork // takes a snapshot
	opSeed // gives a replayed fork its new randomness
	opRead // runs an MCP handler for a listing, a resource, a prompt or a completion
)

// A Request asks a session to do one thing.
type Request struct {
	Op   Op
	Data []byte // JSON, which must not change after the request is made
	Tool string

	// Index is that of Data, if the transport has parsed it.
	Index jsonx.Index

	// Timeout replaces the session's step timeout, unless it is zero. It also bounds the wait before the request starts.
	Timeout time.Duration

	// Header holds those of the caller's headers that the kind's ForwardedHeaders names.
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

// An Observer counts what sessions do, apart from replays. All its functions must be set, quick and safe for concurrent use.
type Observer struct {
	Reset         func()
	ImplicitReset func() // an episode began with no reset
	Step          func(took time.Duration)
	ToolError     func(errorType string) // also of a call that code made
	EpisodeEnd    func(total float64, truncated bool)
	Fault         func(reason string)
	Wait          func(queue string, took time.Duration)
	Busy          func(queue string) // a request was refused before it started
}

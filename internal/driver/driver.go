// Package driver is the boundary between the engine and the environments that it runs,
// as database/sql/driver is between a connection pool and its databases.
//
// A [Driver] speaks raw JSON, so the engine needn't know an environment's types or its language.
// envcore.Define writes one for Go types, and engine.Define takes any other. In the other
// direction, an environment reaches the request that is running through a [Step].
//
// Both envcore and the engine import this package, and it imports neither.
package driver

import (
	"context"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/jsonx"
)

// A Driver makes the instances of one kind of environment. It is safe for concurrent use.
type Driver interface {
	Describe() Description

	// Decode validates an action, and returns it in the form that [Instance.Step] takes.
	// It runs before the episode is touched. An error refuses the action.
	Decode(action jsonx.Value) (move any, err error)

	// Open makes an instance. An error is a fault.
	Open(ctx context.Context) (Instance, error)
}

// A Description is what a [Driver] says of itself, once.
type Description struct {
	// These describe objects. They leave out the members that gymd adds, such as metadata.
	Action, Observation, State *jsonschema.Schema

	// ResetObservation is nil unless a reset's observation has a schema of its own.
	ResetObservation *jsonschema.Schema

	// Title is what the environment calls itself on /metadata, if not by the name in its routes.
	Title string

	// UsesTools says that the environment has tools of its own. Any other gets observe and act.
	// With OnlyTools it takes no action that is not about them.
	UsesTools, OnlyTools bool

	// ListsTasks says that the environment keeps tasks of its own, and that the driver is a [TaskLister].
	// TakesTaskIndex says that its reset reads the option task_index.
	ListsTasks, TakesTaskIndex bool

	// Forks says that [Instance.Fork] works. Otherwise a fork replays the episode.
	Forks bool

	// Renders says that instances implement [Renderer].
	Renders bool

	// ReplaysRefusedForks asks for a replay whenever [Instance.Fork] refuses. The engine then keeps each episode's steps.
	ReplaysRefusedForks bool

	// InProcess says that instances are Go values. The engine then trusts their JSON, and
	// opens one even to list tools, since middleware may look at it.
	InProcess bool

	// ClosesAtOnce says that [Instance.Close] never blocks.
	ClosesAtOnce bool
}

// A TaskLister is a [Driver] that answers the task routes.
type TaskLister interface {
	// AskTasks returns the JSON value of one of OpenEnv's task methods, such as get_task, or nil if the
	// environment lacks it. An error from envcore.Invalid refuses the arguments. Any other is a fault.
	AskTasks(ctx context.Context, method string, arguments ...any) ([]byte, error)
}

// An Instance is one session's environment. The engine makes one call at a time.
//
// A context ends at the request's deadline, or when the session is closed. The engine answers its
// client then, and closes the instance as soon as the call returns. So a driver that can, by
// killing a process for example, should return when the context ends.
//
// An error from envcore.Invalid, returned before anything has changed, refuses the request.
// Any other error is a fault, after which the instance is only closed.
type Instance interface {
	Reset(ctx context.Context, opts ResetOptions) (Result, error)
	Step(ctx context.Context, move any) (Result, error)

	// State returns a JSON object.
	State(ctx context.Context) ([]byte, error)

	// Fork returns an independent copy with the same future.
	Fork(ctx context.Context) (Instance, error)

	// Seed gives a copy new randomness in mid-episode. The engine reseeds [Step.Rand] itself.
	Seed(ctx context.Context, seed uint64) error

	Close() error
}

// A TruncationScorer is an [Instance] that may pay when a trainer stops its episode early. An error is a fault.
type TruncationScorer interface {
	ScoreTruncation(ctx context.Context) (reward *float64, err error)
}

// A Renderer is an [Instance] that can draw itself, without changing. An error is a fault.
type Renderer interface {
	// Render returns a PNG, or nil if the episode has no images.
	Render(ctx context.Context) ([]byte, error)
}

// A Result is what a reset or an action produced.
type Result struct {
	Observation []byte      // a JSON object, which an [Instance] always gives
	ToolCall    *ToolCall   // the observation of a tool call, which the engine encodes and prefers
	Tools       []*mcp.Tool // a listing

	Verdict
}

// A Verdict is the part of a result that only the trainer sees. Its fields are those of envcore.Result.
type Verdict struct {
	Reward          *float64
	Done, Truncated bool
	EndReason       string
	Metadata        map[string]any
}

package driver

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/jsonx"
)

// StepKey is the context key of the running [Step].
type StepKey struct{}

// A Step is the request that is running, as an environment reaches it through its context.
// The functions of envcore with the same names say what the methods do.
type Step interface {
	// Instance is nil until the instance has been opened.
	Instance() Instance
	Rand() *rand.Rand

	Reward(r float64)
	End(reason string)
	SetMetadata(key string, value any)
	Progress(ctx context.Context, progress, total float64, message string)

	// Settle returns v with what Reward, End and SetMetadata have said so far, and with the step limit applied.
	// The engine settles every result. A driver does so to show a transform the whole of one.
	Settle(v Verdict) Verdict

	// Pause stops the step's clock for at most limit. Pauses may overlap. The caller's own deadline stands.
	Pause(limit time.Duration) (resume func())

	// Wait stops the clock while the step is in a queue, where Arrived gives it its place.
	Wait(Queue) (done func())
	Arrived() time.Time

	// Fail ends the episode if err holds a fault, even if the caller then drops err.
	Fail(err error)

	// Recovered returns the fault for a panic. It is called during the recovery, and logs the stack.
	Recovered(value any) error

	// Observe serves the tool observe. done says that the running step is the episode's last.
	Observe() (observation []byte, done bool)

	// Act serves the tool act. The action's reward and ending become the running tool call's.
	Act(action jsonx.Value) (observation []byte, done bool, err error)

	// Frame returns a PNG of the environment as it is now, or nil if the caller gets no image.
	Frame() ([]byte, error)

	// ListTools and CallTool let a step use the environment's tools. Each call is a step too.
	ListTools() ([]*mcp.Tool, error)
	CallTool(name string, arguments []byte) (*ToolResult, error)
}

// A Queue is where steps wait for something scarce, as the engine sees it. It must be comparable.
type Queue interface {
	// Name says what is waited for, such as "cores", in errors and metrics.
	Name() string

	// Full reports whether new requests should be refused.
	Full() bool

	// AwaitTurn waits until those that came before arrived have been served. It takes nothing.
	AwaitTurn(ctx context.Context, arrived time.Time) error
}

// Pause is [Step.Pause] for the step that ctx belongs to. Outside a step it does nothing.
func Pause(ctx context.Context, limit time.Duration) (resume func()) {
	if step, ok := ctx.Value(StepKey{}).(Step); ok {
		return step.Pause(limit)
	}
	return func() {}
}

// StopClock is [Pause] for work that has time limits of its own. A day only keeps the step's deadline finite.
func StopClock(ctx context.Context) (resume func()) { return Pause(ctx, 24*time.Hour) }

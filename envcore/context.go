package envcore

import (
	"context"
	"math/rand/v2"

	"github.com/gymd-dev/gymd/internal/driver"
)

// Reward adds r to the reward of the step that ctx belongs to. It counts even if the
// tool then returns an error, so a failed call can be penalised.
//
// Like [End], [SetMetadata] and [Rand], it panics unless ctx derives from the context
// that the tool, Step or Reset received.
func Reward(ctx context.Context, r float64) { running(ctx).Reward(r) }

// End ends the episode once this step is over. The trainer sees reason as end_reason.
func End(ctx context.Context, reason string) { running(ctx).End(reason) }

// SetMetadata adds to the step's metadata, which goes to the trainer and never to an agent.
func SetMetadata(ctx context.Context, key string, value any) {
	running(ctx).SetMetadata(key, value)
}

// Rand returns the episode's random numbers, which follow from its seed.
// It is not safe for concurrent use. Don't keep it in the instance, or a clone would share it.
func Rand(ctx context.Context) *rand.Rand { return running(ctx).Rand() }

// Instance returns the caller's own instance to a rubric, middleware, or a raw SDK handler of
// a tool, resource, prompt or completion. It reports false if the instance is not an E,
// or ctx belongs to another kind of request, such as initialize.
func Instance[E any](ctx context.Context) (env E, ok bool) {
	if step := stepOf(ctx); step != nil {
		if inst, isGo := step.Instance().(interface{ environment() any }); isGo {
			env, ok = inst.environment().(E)
		}
	}
	return env, ok
}

// Progress tells an MCP client that asked for it how far a tool has got. total is 0 if unknown.
// With any other caller it does nothing.
func Progress(ctx context.Context, progress, total float64, message string) {
	running(ctx).Progress(ctx, progress, total, message)
}

// stepOf returns the step that ctx belongs to, or nil.
func stepOf(ctx context.Context) driver.Step {
	step, _ := ctx.Value(driver.StepKey{}).(driver.Step)
	return step
}

// A runningStep adds to a [driver.Step] the methods that need this package's types.
type runningStep interface {
	driver.Step
	Task() Task
	NewInterpreter() (Interpreter, error)
	RunPython(ctx context.Context, code string) (CodeResult, error)
	HasCodeMode() bool
	ExecuteCode(ctx context.Context, code string) (CodeResult, error)
}

// running is stepOf for a function that only an environment's own code may call.
func running(ctx context.Context) runningStep {
	step := stepOf(ctx)
	if step == nil || step.Instance() == nil {
		panic("envcore: this context does not come from a tool call, Step or Reset")
	}
	return step.(runningStep)
}

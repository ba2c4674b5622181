package envcore

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/gymd-dev/gymd/internal/engine"
)

// Reward adds r to the reward of the step that ctx belongs to. It counts even if the
// tool then returns an error, so a failed call can be penalised.
//
// Like [End], [SetMetadata] and [Rand], it panics unless ctx derives from the context
// that the tool, Step or Reset received.
func Reward(ctx context.Context, r float64) {
	mustCall(ctx).affect(func(e *effects) { e.reward, e.rewarded = e.reward+r, true })
}

// End ends the episode once this step is over. The trainer sees reason as end_reason.
func End(ctx context.Context, reason string) {
	mustCall(ctx).affect(func(e *effects) { e.ended, e.endReason = true, reason })
}

// SetMetadata adds to the step's metadata, which goes to the trainer and never to an agent.
func SetMetadata(ctx context.Context, key string, value any) {
	mustCall(ctx).affect(func(e *effects) { e.setMetadata(key, value) })
}

// Rand returns the episode's random numbers, which follow from its seed.
// It is not safe for concurrent use. Don't keep it in the instance, or a clone would share it.
func Rand(ctx context.Context) *rand.Rand { return mustCall(ctx).instance.rand }

// Instance returns the caller's own instance to a rubric, middleware, or a raw SDK handler of
// a tool, resource, prompt or completion. It reports false if the instance is not an E,
// or ctx belongs to another kind of request, such as initialize.
func Instance[E any](ctx context.Context) (env E, ok bool) {
	if c := callFrom(ctx); c != nil && c.instance != nil {
		env, ok = c.instance.env.(E)
	}
	return env, ok
}

// effects are what an environment has said through its context and no result holds yet.
type effects struct {
	reward                     float64
	rewarded, ended, truncated bool
	endReason                  string
	metadata                   map[string]any
}

func (e *effects) setMetadata(key string, value any) {
	if e.metadata == nil {
		e.metadata = map[string]any{}
	}
	e.metadata[key] = value
}

func (c *call) affect(change func(*effects)) {
	c.session.mu.Lock()
	defer c.session.mu.Unlock()
	if !c.over {
		change(&c.effects)
	} else if c.instance.fault == nil {
		// Dropping it would lose a reward in silence, and a panic here could end the process.
		c.instance.fault = fault(ReasonBadReward, "the environment used the context of an earlier step to give a reward, an ending or metadata")
	}
}

func (c *call) takeEffects() effects {
	c.session.mu.Lock()
	defer c.session.mu.Unlock()
	e := c.effects
	c.effects = effects{}
	return e
}

// fail records a fault where no middleware can swallow it.
func (c *call) fail(err *Error) {
	c.session.mu.Lock()
	defer c.session.mu.Unlock()
	if c.instance.fault == nil {
		c.instance.fault = err
	}
}

type callKey struct{}

func callFrom(ctx context.Context) *call {
	c, _ := ctx.Value(callKey{}).(*call)
	return c
}

func mustCall(ctx context.Context) *call {
	c := callFrom(ctx)
	if c == nil || c.instance == nil {
		panic("envcore: this context does not come from a tool call, Step or Reset")
	}
	return c
}

func (c *call) Deadline() (time.Time, bool) {
	c.session.mu.Lock()
	defer c.session.mu.Unlock()
	return c.deadline, true
}

func (c *call) Done() <-chan struct{} { return c.cancellable().Done() }
func (c *call) Err() error            { return c.cancellable().Err() }

func (c *call) Value(key any) any {
	if key == (callKey{}) {
		return c
	} else if key == (engine.GraderKey{}) {
		return c.session.opts.Grader
	}
	c.session.mu.Lock()
	ctx := c.ctx
	c.session.mu.Unlock()
	if ctx == nil {
		ctx = c.parent
	}
	return ctx.Value(key)
}

func (c *call) cancellable() context.Context {
	c.session.mu.Lock()
	defer c.session.mu.Unlock()
	if c.ctx == nil {
		if c.session.kind.pauses { // the deadline may move, so the watchdog ends it
			c.ctx, c.cancel = context.WithCancel(c.parent)
		} else {
			c.ctx, c.cancel = context.WithDeadline(c.parent, c.deadline)
		}
		if c.over {
			c.cancel()
		}
	}
	return c.ctx
}

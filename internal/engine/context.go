package engine

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/answer/mathverify"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// A stepContext is a call as the environment's code sees it: the context of Reset,
// Step, a tool or a rubric, and the [driver.Step] in that context.
type stepContext call

var _ driver.Step = (*stepContext)(nil)

func (c *call) context() *stepContext { return (*stepContext)(c) }
func (x *stepContext) call() *call    { return (*call)(x) }

// callFrom returns the call that ctx belongs to, or nil.
func callFrom(ctx context.Context) *call {
	x, _ := ctx.Value(driver.StepKey{}).(*stepContext)
	return x.call()
}

func mustCall(ctx context.Context) *call {
	c := callFrom(ctx)
	if c == nil || c.instance == nil {
		panic("engine: this context does not come from a tool call, Step or Reset")
	}
	return c
}

func (x *stepContext) Deadline() (time.Time, bool) {
	x.session.mu.Lock()
	defer x.session.mu.Unlock()
	return x.clock.deadline, true
}

func (x *stepContext) Done() <-chan struct{} { return x.cancellable().Done() }

func (x *stepContext) Err() error {
	err := x.cancellable().Err()
	x.session.mu.Lock()
	defer x.session.mu.Unlock()
	if err != nil && x.late {
		return context.DeadlineExceeded
	}
	return err
}

func (x *stepContext) Value(key any) any {
	switch key {
	case driver.StepKey{}:
		return x
	case mathverify.ContextKey{}:
		return x.session.opts.Grader
	}
	x.session.mu.Lock()
	ctx := cmp.Or(x.ctx, x.parent)
	x.session.mu.Unlock()
	return ctx.Value(key)
}

// cancellable returns the context that ends with the call. It has no timer of its own,
// since the deadline may move: the watchdog ends the call.
func (x *stepContext) cancellable() context.Context {
	x.session.mu.Lock()
	defer x.session.mu.Unlock()
	if x.ctx == nil {
		if x.ctx, x.cancel = context.WithCancel(x.parent); x.over {
			x.cancel()
		}
	}
	return x.ctx
}

func (x *stepContext) Instance() driver.Instance {
	if x.instance == nil {
		return nil
	}
	return x.instance.Instance
}

func (x *stepContext) Rand() *rand.Rand   { return x.instance.rand }
func (x *stepContext) Task() envcore.Task { return x.episode.currentTask() }

func (x *stepContext) Reward(r float64) {
	x.call().affect(func(e *effects) { e.reward, e.rewarded = e.reward+r, true })
}

func (x *stepContext) End(reason string) {
	x.call().affect(func(e *effects) { e.ended, e.endReason = true, reason })
}

func (x *stepContext) SetMetadata(key string, value any) {
	x.call().affect(func(e *effects) { e.setMetadata(key, value) })
}

func (x *stepContext) Progress(ctx context.Context, progress, total float64, message string) {
	if report := x.exchange.progress(ctx); report != nil {
		report(progress, total, message)
	}
}

func (x *stepContext) Settle(v driver.Verdict) driver.Verdict {
	x.call().settle(&v)
	return v
}

func (x *stepContext) Fail(err error) {
	if c := x.call(); c.isFault(err) {
		c.fail(asFault(err))
	}
}

func (x *stepContext) Recovered(value any) error { return x.session.panicked(value) }

func (x *stepContext) Observe() (observation []byte, done bool) {
	return x.episode.observation, x.call().atStepLimit()
}

func (x *stepContext) Act(action jsonx.Value) (observation []byte, done bool, err error) {
	c := x.call()
	move, err := c.session.kind.Driver.Decode(action)
	if err != nil {
		return nil, false, refusalOf(err)
	}
	res, err := c.move(driver.Action{Type: driver.Move, JSON: action, Move: move})
	if err != nil {
		return nil, false, err
	}
	c.settle(&res.Verdict)
	c.acted = true
	c.affect(func(e *effects) { *e = effectsOf(res.Verdict) })
	return res.Observation, res.Done, nil
}

func (x *stepContext) Frame() ([]byte, error) {
	if !x.session.kind.Renders || x.nested.depth > 0 { // code gets only a tool's value
		return nil, nil
	}
	frame, err := x.instance.Instance.(driver.Renderer).Render(x)
	return frame, envcore.Fault(err)
}

func (x *stepContext) ListTools() ([]*mcp.Tool, error) { return x.call().ownTools() }

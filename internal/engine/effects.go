package engine

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/wire"
)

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
		c.instance.fault = wire.Fault(envcore.ReasonBadReward, "the environment used the context of an earlier step to give a reward, an ending or metadata")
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
func (c *call) fail(err *envcore.Error) {
	c.session.mu.Lock()
	defer c.session.mu.Unlock()
	if c.instance.fault == nil {
		c.instance.fault = err
	}
}

// settle completes a verdict with what was said through the context, and with the limits on steps.
func (c *call) settle(v *driver.Verdict) {
	c.reportNested()
	if opts := c.resetOptions; opts != nil && opts.Unread != nil && len(*opts.Unread) > 0 {
		c.context().SetMetadata("ignored_options", slices.Sorted(slices.Values(*opts.Unread)))
	}
	c.resetOptions = nil
	c.fold(v, c.takeEffects())
}

func (c *call) fold(res *driver.Verdict, said effects) {
	if said.rewarded {
		if res.Reward != nil {
			said.reward += *res.Reward
		}
		res.Reward = new(said.reward)
	}
	if said.ended {
		res.Done, res.EndReason = true, cmp.Or(res.EndReason, said.endReason)
		res.Truncated = res.Truncated || said.truncated
	}
	if said.metadata != nil {
		for key, value := range res.Metadata { // the author's own map is never changed
			if _, newer := said.metadata[key]; !newer || c.episode.steps == 0 {
				said.metadata[key] = value
			}
		}
		res.Metadata = said.metadata
	}
	switch {
	case res.Truncated:
		res.Done, res.EndReason = true, cmp.Or(res.EndReason, "truncated")
	case res.Done:
		res.EndReason = cmp.Or(res.EndReason, "terminated")
	case c.atStepLimit():
		res.Done, res.Truncated, res.EndReason = true, true, "max_steps"
	case c.nested.count == maxNestedCalls && c.session.opts.Mode == envcore.Simulation:
		res.Done, res.Truncated, res.EndReason = true, true, "max_tool_calls"
	}
}

func (c *call) atStepLimit() bool {
	limit := c.session.opts.MaxSteps
	return limit > 0 && c.episode.steps >= limit
}

// effectsOf hands a move's verdict on to the call of act that made it.
func effectsOf(v driver.Verdict) effects {
	e := effects{ended: v.Done, truncated: v.Truncated, endReason: v.EndReason, metadata: maps.Clone(v.Metadata)}
	if v.Reward != nil {
		e.reward, e.rewarded = *v.Reward, true
	}
	return e
}

package engine

import (
	"context"
	"fmt"
	"math"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
)

// do runs one request, from the wait for its turn to its commit.
func (s *Session) do(ctx context.Context, req request) (out Outcome, err error) {
	c, err := s.begin(ctx, req) // waits for the turn, and sets the deadline
	if err != nil {
		return Outcome{}, err
	}
	returned := false
	defer func() {
		if r := recover(); r != nil {
			err = s.panicked(r)
		} else if !returned {
			c.abandon(wire.Fault(envcore.ReasonPanic, "the environment called runtime.Goexit"))
		}
		if err = c.finish(&out, err); err != nil { // records, and commits the episode or its fault
			out = Outcome{}
		}
	}()
	out, err = c.run(&c.req)
	returned = true
	return out, err
}

// run picks the operation. Its errors are all of type *envcore.Error.
func (c *call) run(req *request) (Outcome, error) {
	switch req.Op {
	case OpTrajectory:
		return c.trajectory()
	case opFork:
		return Outcome{}, c.snapshot(req.snapshot)
	}
	if c.session.kind.InProcess { // any other instance is opened by its first reset
		if err := c.open(); err != nil {
			return Outcome{}, err
		}
	}
	switch req.Op {
	case OpStep:
		return c.step(driver.Action{JSON: jsonx.Value{Text: req.Data, Index: req.Index}})
	case OpCallTool:
		return c.step(driver.Action{Type: driver.CallTool, Tool: req.Tool, JSON: jsonx.Value{Text: req.Data, Index: req.Index}})
	case OpListTools:
		return c.listTools()
	case OpReset:
		return c.reset(req.Data)
	case OpState:
		return c.state()
	case OpTruncate:
		return c.truncate(req.Data)
	case opSeed:
		return Outcome{}, envcore.Fault(c.instance.Seed(c.context(), *req.replay.Seed))
	case opRead:
		return Outcome{}, c.read(req.exchange)
	}
	return Outcome{}, &envcore.Error{Code: envcore.CodeUnknownType, Message: fmt.Sprintf("unknown operation %d", req.Op)}
}

// step is the step path. Every action takes it: a trainer's step, an agent's
// tool call, a call that a model's code makes, and a replay of any of these.
func (c *call) step(action driver.Action) (out Outcome, err error) {
	s, e := c.session, &c.episode

	// Validate. An action that is refused here has changed nothing.
	if action.Type == driver.Undecoded {
		if action, err = s.router.Decode(action.JSON, s.hasCodeMode()); err != nil {
			return out, refusalOf(err)
		}
	}
	if action.Type == driver.ListTools { // neither counted nor scored
		return c.listTools()
	}
	if err := c.admitStep(); err != nil {
		return out, err
	}

	// Count, and dispatch.
	e.steps++
	var res driver.Result
	switch action.Type {
	case driver.CallTool:
		res, err = c.callTool(action) // its failure is an observation, unless it is a fault
	case driver.RunCode:
		res, err = c.codeAction(action.Code)
	default:
		res, err = c.move(action)
	}
	if err != nil {
		e.steps--
		return out, err
	}

	// Add what was said through the context, and the step limit. Then fix what the policy sees.
	c.settle(&res.Verdict)
	if out, err = c.observation(&res); err != nil {
		return out, err
	}

	// Score, and add the reward to the episode's.
	if err := c.guardUnseenTask(action, &out, res.Verdict); err != nil {
		return out, err
	}
	if c.scoring() {
		if err := c.score(&res.Verdict, c.transcriptStep(action, &out)); err != nil {
			return out, err
		}
	}
	out.Counted = true
	if err := c.tally(&out, res.Verdict); err != nil {
		return out, err
	}

	// Record. A nested call is recorded as part of the step that made it.
	if c.nested.depth == 0 {
		err = c.accept(&out, func() journal.Entry {
			return journal.Entry{Kind: journal.Step, Request: c.req.appendAction(nil), Direct: c.req.Op == OpCallTool}
		})
	}
	return out, err
}

// admitStep makes sure that there is an episode to take a step in.
func (c *call) admitStep() error {
	if c.episode.done && c.session.opts.Mode == envcore.Production {
		c.episode = episode{restarted: true} // an agent can't reset, and must not be stranded
	}
	if err := c.requireReset(); err != nil {
		return err
	}
	if err := c.startDefaultEpisode(); err != nil {
		return err
	}
	if c.episode.done {
		return c.episode.overError()
	}
	return nil
}

// move takes one of the environment's own actions, sent as a step or through the tool act.
// A move that the environment refuses gives back the random numbers that it drew.
func (c *call) move(action driver.Action) (driver.Result, error) {
	source := c.instance.source
	res, err := c.session.router.Step(c.context(), c.instance.Instance, action)
	if err != nil && c.nested.count > 0 {
		return res, asFault(err) // too late to refuse: tools have run
	} else if err != nil {
		c.instance.source = source
		return res, refusalOrFault(err)
	}
	return res, c.keepObservation(&res)
}

// keepObservation checks an observation of the environment's own type, and keeps it for the tool observe.
func (c *call) keepObservation(res *driver.Result) (err error) {
	if !c.session.kind.InProcess {
		res.Observation, err = checkObject("observation", res.Observation, "metadata")
	}
	c.episode.observation = res.Observation
	return err
}

// observation starts the outcome of a reset or a step.
func (c *call) observation(res *driver.Result) (out Outcome, err error) {
	if res.ToolCall == nil {
		return Outcome{encoded: res.Observation}, nil
	}
	if c.session.opts.Mode == envcore.Production && c.nested.depth == 0 {
		announce(res.ToolCall, c.episode.restarted, res.Done)
		c.episode.restarted = false
	}
	if failure := res.ToolCall.Error; failure != nil && c.observed() {
		c.session.opts.Observer.ToolError(failure.Type)
	}
	if r := res.ToolCall.Result; r == nil || !r.Untouched || res.ToolCall.Error != nil { // else the transport encodes it, into its own buffer
		if out.encoded, err = res.ToolCall.AppendJSON(nil); err != nil {
			return Outcome{}, wire.Fault(envcore.ReasonEncoding, "the observation has no JSON form: %v", err)
		}
	}
	out.ToolCall = res.ToolCall
	return out, nil
}

// tally gives an outcome its verdict, and the episode its reward and its ending.
func (c *call) tally(out *Outcome, v driver.Verdict) (err error) {
	e := &c.episode
	out.Done, out.Truncated = v.Done, v.Truncated
	if v.Reward != nil {
		out.Reward, out.Rewarded = *v.Reward, true
		e.total += out.Reward
		if !isFinite(out.Reward) || !isFinite(e.total) {
			return wire.Fault(envcore.ReasonBadReward, "the reward is %v and the episode's total is %v: both must be finite", out.Reward, e.total)
		}
	}
	if v.Done {
		e.done, e.truncated, e.endReason = true, v.Truncated, v.EndReason
		if c.nested.depth == 0 {
			c.instance.endEpisode()
		}
	}
	if out.Metadata, err = e.encodeMetadata(v.Metadata); err != nil {
		return wire.Fault(envcore.ReasonEncoding, "the metadata has no JSON form: %v", err)
	}
	return nil
}

func isFinite(f float64) bool { return !math.IsNaN(f) && !math.IsInf(f, 0) }

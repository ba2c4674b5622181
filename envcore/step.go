package envcore

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math"
	"strconv"

	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// run dispatches a request. Its errors are all of type *Error.
func (c *call) run(req *request) (engine.Outcome, error) {
	switch req.Op { // these need no instance
	case engine.OpTrajectory:
		return c.trajectory()
	case opFork:
		return engine.Outcome{}, c.snapshot(req.snapshot)
	}
	if c.instance == nil {
		if err := c.makeInstance(); err != nil {
			return engine.Outcome{}, err
		}
	}
	switch req.Op {
	case engine.OpReset:
		return c.reset(req.Data)
	case engine.OpStep:
		return c.step(req.Data)
	case engine.OpState:
		return c.state()
	case engine.OpListTools:
		return c.listTools()
	case engine.OpCallTool:
		return c.callTool(req.Tool, req.Data)
	case engine.OpTruncate:
		return c.truncate(req.Data)
	case opRead:
		return engine.Outcome{}, c.read(req.exchange)
	}
	return engine.Outcome{}, &Error{Code: CodeUnknownType, Message: fmt.Sprintf("unknown operation %d", req.Op)}
}

func (c *call) step(data []byte) (engine.Outcome, error) {
	kind := c.session.kind
	// An environment with no tools has observe and act. The search spares its other actions a scan.
	if kind.usesTools || (!kind.typedActions && bytes.Contains(data, []byte("tool"))) {
		action, err := parseToolAction(data, kind.ownActions, c.session.hasCodeMode())
		switch {
		case err != nil:
			return engine.Outcome{}, err
		case action.op == engine.OpListTools:
			return c.listTools()
		case action.op == engine.OpCallTool:
			return c.callTool(action.tool, action.arguments)
		case action.op == opCode:
			return c.codeAction(action.code)
		}
	}
	action, err := kind.decode(data)
	if err != nil {
		return engine.Outcome{}, err
	}
	if err := c.admitStep(); err != nil {
		return engine.Outcome{}, err
	}
	return kind.step(c, action)
}

// acceptStep checks a replayed step, and notes any for the record.
func (c *call) acceptStep(out *engine.Outcome) error {
	if c.req.replay != nil {
		if err := c.verify(out); err != nil {
			return err
		}
	}
	if c.session.wantsEntries() {
		c.noteStep(out)
	}
	return nil
}

// admitStep makes sure that there is an episode to take a step in.
func (c *call) admitStep() error {
	if c.episode.done && c.session.mode == Production {
		c.episode = episode{restarted: true} // an agent can't reset, and must not be stranded
	}
	if err := c.startDefaultEpisode(); err != nil {
		return err
	}
	if c.episode.done {
		return c.episode.overError()
	}
	return nil
}

func (c *call) startDefaultEpisode() error {
	if c.episode.started {
		return nil
	}
	restarted := c.episode.restarted
	if _, err := c.reset(nil); err != nil {
		return asFault(fmt.Errorf("starting a default episode: %w", err))
	}
	c.episode.seedUnreported, c.episode.restarted = true, restarted
	return nil
}

func (e *episode) overError() *Error {
	err := &Error{Code: CodeExecution, Reason: ReasonEpisodeDone, Message: "the episode is over: reset to start another"}
	if e.fault != nil {
		err.Message = "the episode is over, after a fault: reset to start another"
	}
	return err
}

func (c *call) state() (engine.Outcome, error) {
	if c.episode.instanceLost {
		return engine.Outcome{}, c.episode.overError()
	}
	if err := c.startDefaultEpisode(); err != nil {
		return engine.Outcome{}, err
	}
	own, err := jsonx.Marshal(c.session.kind.state(c.instance.env))
	if err != nil {
		return engine.Outcome{}, fault(ReasonEncoding, "the state has no JSON form: %v", err)
	}
	state := jsonx.AppendString([]byte(`{"episode_id":`), c.episode.id)
	state = strconv.AppendInt(append(state, `,"step_count":`...), int64(c.episode.steps), 10)
	return engine.Outcome{Done: c.episode.done, Whole: append(jsonx.AppendMembers(state, own), '}')}, nil
}

// conclude is the end of every reset and step: it scores the result and encodes it,
// while the environment can't change what the result points to.
func conclude[O any](c *call, res *Result[O], step Step) (out engine.Outcome, err error) {
	if err := transform(c, res); err != nil {
		return engine.Outcome{}, err
	}
	e := &c.episode
	if tool, ok := any(&res.Observation).(*CallToolObservation); !ok {
		out.Observation, err = jsonx.Marshal(&res.Observation)
		e.observation = out.Observation
	} else {
		if c.session.mode == Production && c.inner.depth == 0 {
			tool.announce(e.restarted, res.Done)
			e.restarted = false
		}
		out.Tool = tool
		out.Observation, err = tool.encode()
		if tool.Error != nil && c.observed() {
			c.session.opts.Observer.ToolError(tool.Error.Type)
		}
	}
	if err != nil {
		return engine.Outcome{}, fault(ReasonEncoding, "the observation has no JSON form: %v", err)
	}
	if c.scoring() {
		if err := score(c, res, completeStep(step, &out)); err != nil {
			return engine.Outcome{}, err
		}
	}

	out.Done, out.Truncated, out.Counted = res.Done, res.Truncated, e.steps > 0
	if res.Reward != nil {
		out.Reward, out.Rewarded = *res.Reward, true
		if out.Counted {
			e.total += out.Reward
		}
		if math.IsNaN(out.Reward) || math.IsInf(out.Reward, 0) || math.IsInf(e.total, 0) {
			return engine.Outcome{}, fault(ReasonBadReward, "the reward is %v and the episode's total is %v: both must be finite", out.Reward, e.total)
		}
	}
	if res.Done {
		e.done, e.truncated, e.endReason = true, res.Truncated, res.EndReason
		if c.inner.depth == 0 {
			c.instance.endEpisode()
		}
	}
	if out.Metadata, err = encodeMetadata(e, res.Metadata); err != nil {
		return engine.Outcome{}, fault(ReasonEncoding, "the metadata has no JSON form: %v", err)
	}
	return out, nil
}

// settle folds into res what was said through the context, and the step limit.
func settle[O any](c *call, res *Result[O]) { fold(c, res, c.takeEffects()) }

func fold[O any](c *call, res *Result[O], said effects) {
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
	case c.inner.count == maxInnerCalls && c.session.mode == Simulation:
		res.Done, res.Truncated, res.EndReason = true, true, "max_tool_calls"
	}
}

func (c *call) atStepLimit() bool {
	limit := c.session.opts.MaxSteps
	return limit > 0 && c.episode.steps >= limit
}

// encodeMetadata adds the seed and the end reason where they are due. No metadata is nil.
func encodeMetadata(e *episode, own map[string]any) ([]byte, error) {
	withSeed := e.steps == 0 || e.seedUnreported
	e.seedUnreported = false
	if len(own) == 0 && !e.done {
		if !withSeed {
			return nil, nil
		}
		// Most resets have only this, and a sorted map costs more than the rest of one.
		return append(strconv.AppendUint(append(make([]byte, 0, 32), `{"seed":`...), e.seed, 10), '}'), nil
	}
	all := make(map[string]any, len(own)+2)
	maps.Copy(all, own)
	if withSeed {
		all["seed"] = e.seed
	}
	if e.done {
		all["end_reason"] = e.endReason
	}
	return jsonx.Marshal(all)
}

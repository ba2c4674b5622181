package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/wire"
)

// maxTranscriptBytes truncates an episode, since a rubric must see all of it.
const maxTranscriptBytes = 16 << 20

func (s *Session) hasRubric() bool { return s.spec.Rubric != nil && s.opts.Mode == envcore.Simulation }

// scoring reports whether a rubric is to score the step that is being concluded.
func (c *call) scoring() bool {
	if !c.session.hasRubric() || c.episode.steps == 0 {
		return false
	}
	scoredByItsCalls := c.nested.count > 0 && c.nested.inCodeStep()
	return !scoredByItsCalls && !c.episode.done // if it is done, a nested call has had the final score
}

// score adds the step to the transcript, and the rubric's score to its result.
func (c *call) score(res *driver.Verdict, step envcore.Step) error {
	e := &c.episode
	e.transcript = append(e.transcript, step)
	const overhead = 100
	if e.transcriptBytes += len(step.Action) + len(step.Output) + overhead; e.transcriptBytes > maxTranscriptBytes && !res.Done {
		res.Done, res.Truncated, res.EndReason = true, true, "max_transcript"
	}
	if !c.callsRubric() {
		return nil
	}
	said, parts, err := c.askRubric(c.context(), envcore.Transcript{
		Task: e.currentTask(), Steps: e.transcript, Done: res.Done, Truncated: res.Truncated, EndReason: res.EndReason,
	})
	if err != nil {
		return err
	}
	if len(parts) > 0 {
		c.showParts(said.setMetadata, c.shownParts(parts))
	}
	c.fold(res, said)
	return nil
}

// callsRubric is false in a replay for which the recorded rewards stand.
func (c *call) callsRubric() bool { return c.req.replay == nil || c.rescoring() }

// askRubric returns the rubric's value among what it said through its context, and a copy of its parts.
func (c *call) askRubric(ctx context.Context, t envcore.Transcript) (said effects, parts map[string]float64, _ error) {
	c.grading = true
	s, err := c.session.spec.Rubric.Score(ctx, &t)
	if c.grading = false; errors.Is(err, driver.ErrStateLost) {
		s = new(envcore.Score) // the policy's doing, which must not void its episode
	} else if err != nil {
		return effects{}, nil, asFault(err)
	}
	if said = c.takeEffects(); s == nil {
		return said, nil, nil
	}
	for name, part := range s.Parts {
		if !isFinite(part) {
			return effects{}, nil, wire.Fault(envcore.ReasonBadReward, "the reward's part %q is %v: it must be finite", name, part)
		}
	}
	said.reward, said.rewarded = said.reward+s.Value, true
	return said, maps.Clone(s.Parts), nil
}

// showParts puts the named parts in a result's metadata. Their weights go with them, so that a stored
// step still reads right after the rubric has changed. The outermost step has them for all that it holds.
func (c *call) showParts(setMetadata func(key string, value any), parts map[string]float64) {
	setMetadata("reward_components", parts)
	if rubric, ok := c.session.spec.Rubric.(driver.Weighted); ok && c.nested.depth == 0 && rubric.PartWeights() != nil {
		setMetadata("reward_weights", rubric.PartWeights())
	}
}

// shownParts returns what a step shows of its parts. The outermost step shows the sums over all that it holds.
func (c *call) shownParts(parts map[string]float64) map[string]float64 {
	if c.nested.count == 0 {
		return parts
	}
	if c.parts == nil {
		c.parts = make(map[string]float64, len(parts))
	}
	for name, part := range parts {
		c.parts[name] += part
	}
	if c.nested.depth == 0 {
		return c.parts
	}
	return parts
}

// transcriptStep returns what the policy did and saw, as a rubric reads it.
func (c *call) transcriptStep(action driver.Action, out *Outcome) envcore.Step {
	call := out.ToolCall
	if action.Type != driver.CallTool {
		if call == nil {
			return envcore.Step{Action: action.JSON.Text, Output: string(out.Observation())}
		}
		return withOutput(envcore.Step{Action: action.JSON.Text}, call)
	}
	arguments, err := driver.ArgumentObject(action.JSON.Text)
	if err != nil {
		arguments = appendObject(nil, action.JSON.Text)
	}
	if c.acted { // as if the move had come as a step
		return envcore.Step{Action: arguments, Output: string(c.episode.observation)}
	}
	name := cmp.Or(c.session.router.Resolve(action.Tool), action.Tool, "?") // an empty name would pass for another action
	return withOutput(envcore.Step{Tool: name, Action: arguments}, call)
}

func withOutput(step envcore.Step, call *driver.ToolCall) envcore.Step {
	if call.Error != nil {
		step.Output, step.Error = call.Error.Message, (*envcore.ToolError)(call.Error)
	} else {
		step.Output = call.Result.Text()
	}
	return step
}

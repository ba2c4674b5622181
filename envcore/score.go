package envcore

import (
	"context"
	"encoding/json"
	"maps"
	"math"

	"github.com/gymd-dev/gymd/internal/engine"
)

// A Rubric scores steps in simulation mode. Package rubric has parts to build one from.
type Rubric interface {
	// Score is called after each counted step, which is the transcript's last. It returns
	// nil if it has nothing to say about that step. An error is a fault.
	//
	// All sessions share the rubric, and it must not change the transcript or the instance.
	Score(ctx context.Context, t *Transcript) (*Score, error)
}

// A Score is added to a step's reward.
type Score struct {
	Value float64

	// Parts show in metadata.reward_components.
	Parts map[string]float64
}

// A Transcript is an episode so far, as a [Rubric] sees it.
type Transcript struct {
	Task  Task
	Steps []Step // never empty; each tool call that code made is a step

	Done, Truncated bool
	EndReason       string
}

// Last returns the step that is being scored.
func (t *Transcript) Last() Step { return t.Steps[len(t.Steps)-1] }

// A Step is one counted step of a [Transcript].
type Step struct {
	// Tool is the tool that was called, or "" for any other action.
	Tool string

	// Action is the tool's arguments, or else the whole action.
	Action json.RawMessage

	// Output is the text that the tool returned, or else the observation as JSON.
	Output string

	// Error is set if the tool call failed.
	Error *ToolError
}

// maxTranscriptBytes truncates an episode, since a rubric must see all of it.
const maxTranscriptBytes = 16 << 20

// scoring reports whether a rubric is to score the step that is being concluded.
func (c *call) scoring() bool {
	if c.session.kind.spec.Rubric == nil || c.session.mode != Simulation || c.episode.steps == 0 {
		return false
	}
	carriedCalls := c.inner.depth == 0 && c.inner.count > 0 && c.inner.transparent
	return !carriedCalls && !c.episode.done // if it is done, an inner call has had the final score
}

// score adds the step to the transcript, and the rubric's score to its result.
func score[O any](c *call, res *Result[O], step Step) error {
	e := &c.episode
	e.transcript = append(e.transcript, step)
	const overhead = 100
	if e.transcriptBytes += len(step.Action) + len(step.Output) + overhead; e.transcriptBytes > maxTranscriptBytes && !res.Done {
		res.Done, res.Truncated, res.EndReason = true, true, "max_transcript"
	}
	if c.req.replay != nil && !c.rescoring() {
		return nil // the recorded reward stands
	}
	s, err := c.session.kind.spec.Rubric.Score(c, &Transcript{
		Task: e.task, Steps: e.transcript, Done: res.Done, Truncated: res.Truncated, EndReason: res.EndReason,
	})
	if err != nil {
		return asFault(err)
	}
	if s != nil {
		for name, part := range s.Parts {
			if math.IsNaN(part) || math.IsInf(part, 0) {
				return fault(ReasonBadReward, "the reward's part %q is %v: it must be finite", name, part)
			}
		}
		Reward(c, s.Value)
		c.reportParts(s.Parts)
	}
	settle(c, res)
	return nil
}

// reportParts shows a step's parts. The outermost step shows the sums over all that it holds.
func (c *call) reportParts(parts map[string]float64) {
	if len(parts) == 0 {
		return
	}
	if c.parts == nil {
		c.parts = make(map[string]float64, len(parts))
	}
	for name, part := range parts {
		c.parts[name] += part
	}
	if c.inner.depth == 0 {
		parts = c.parts
	}
	SetMetadata(c, "reward_components", maps.Clone(parts))
}

// completeStep adds what the policy saw to what it did.
func completeStep(step Step, out *engine.Outcome) Step {
	switch tool := toolOf(out); {
	case tool == nil:
		step.Output = string(out.Observation)
	case tool.Error != nil:
		step.Output, step.Error = tool.Error.Message, tool.Error
	default:
		step.Output = tool.Result.Text()
	}
	return step
}

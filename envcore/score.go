package envcore

import (
	"context"
	"encoding/json"
	"maps"
	"math"

	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/journal"
)

// A Rubric scores steps in simulation mode. Package rubric has parts to build one from.
type Rubric interface {
	// Score is called after each counted step, which is the transcript's last. It returns
	// nil if it has nothing to say about that step. An error is a fault.
	//
	// If a trainer truncates the episode, the last step is scored again as its end, with the
	// EndReason "stopped". That score replaces the step's first.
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
	// Tool is the tool that was called, or "" for any other action. A move that was
	// made through the tool act is such an action.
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

func (s *session) hasRubric() bool { return s.kind.spec.Rubric != nil && s.mode == Simulation }

// scoring reports whether a rubric is to score the step that is being concluded.
func (c *call) scoring() bool {
	if !c.session.hasRubric() || c.episode.steps == 0 {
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
	if !c.callsRubric() {
		e.lastScore = c.req.replay.LastScore
		return nil
	}
	said, parts, err := c.askRubric(&Transcript{
		Task: e.task, Steps: e.transcript, Done: res.Done, Truncated: res.Truncated, EndReason: res.EndReason,
	})
	if err != nil {
		return err
	}
	e.lastScore = journal.Score{Value: said.reward, Parts: parts}
	if len(parts) > 0 {
		said.setMetadata(metaParts, c.shownParts(parts))
	}
	fold(c, res, said)
	return nil
}

// callsRubric is false in a replay for which the recorded rewards stand.
func (c *call) callsRubric() bool { return c.req.replay == nil || c.rescoring() }

// askRubric returns the rubric's value among what it said through its context, and a copy of its parts.
func (c *call) askRubric(t *Transcript) (said effects, parts map[string]float64, _ error) {
	s, err := c.session.kind.spec.Rubric.Score(c, t)
	if err != nil {
		return effects{}, nil, asFault(err)
	}
	if said = c.takeEffects(); s == nil {
		return said, nil, nil
	}
	for name, part := range s.Parts {
		if math.IsNaN(part) || math.IsInf(part, 0) {
			return effects{}, nil, fault(ReasonBadReward, "the reward's part %q is %v: it must be finite", name, part)
		}
	}
	said.reward, said.rewarded = said.reward+s.Value, true
	return said, maps.Clone(s.Parts), nil
}

// metaParts is the key of the named parts in a result's metadata.
const metaParts = "reward_components"

// shownParts returns what a step shows of its parts. The outermost step shows the sums over all that it holds.
func (c *call) shownParts(parts map[string]float64) map[string]float64 {
	if c.inner.count == 0 {
		return parts
	}
	if c.parts == nil {
		c.parts = make(map[string]float64, len(parts))
	}
	for name, part := range parts {
		c.parts[name] += part
	}
	if c.inner.depth == 0 {
		return c.parts
	}
	return parts
}

// completeStep adds what the policy saw to what it did.
func completeStep(step Step, out *engine.Outcome) Step {
	switch tool := toolOf(out); {
	case step.Output != "": // a move through act has its own
	case tool == nil:
		step.Output = string(out.Observation)
	case tool.Error != nil:
		step.Output, step.Error = tool.Error.Message, tool.Error
	default:
		step.Output = tool.Result.Text()
	}
	return step
}

package envcore

import (
	"context"
	"encoding/json"
)

// A Rubric scores steps in simulation mode. Package rubric has parts to build one from.
type Rubric interface {
	// Score is called after each counted step, which is the transcript's last. It returns
	// nil if it has nothing to say about that step. An error is a fault.
	//
	// If a trainer truncates the episode, the last step is scored twice more: as an ordinary step,
	// and as the end, with the EndReason "stopped". The truncation pays the difference.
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

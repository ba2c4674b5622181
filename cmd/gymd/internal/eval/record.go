package eval

import (
	"github.com/gymd-dev/gymd/cmd/gymd/internal/agent"
)

// How an episode ended.
const (
	byEnvironment = "environment"
	byPolicy      = "policy"    // it stopped first, and the episode was truncated there
	leftOpen      = "left_open" // it stopped first, and the server can't truncate an episode
)

// A record is one attempt at a sample: a line of the results file. It has a score or a fault.
type record struct {
	slot
	task
	Score *score `json:"score,omitempty"`
	Fault *fault `json:"fault,omitempty"`
	agent.Result
}

// A slot is a sample's place in a run. Both numbers start at 0.
type slot struct {
	Task   int `json:"task"`
	Sample int `json:"sample"`
}

type score struct {
	Reward    float64            `json:"reward"`
	Rewarded  bool               `json:"rewarded"` // some step had a reward, if only of 0
	Parts     map[string]float64 `json:"reward_parts,omitempty"`
	Ending    string             `json:"ended_by"`
	EndReason string             `json:"end_reason"`
	Steps     int                `json:"steps"`

	// Unattributed counts the steps that failed with no word of who is to blame.
	Unattributed int `json:"unattributed_errors,omitempty"`

	missedImages bool // see [agent.Result.MissedImages]
}

// add counts a result's reward and its named parts.
func (s *score) add(reward *float64, metadata map[string]any) {
	if reward != nil {
		s.Reward, s.Rewarded = s.Reward+*reward, true
	}
	parts, _ := metadata["reward_components"].(map[string]any)
	if s.Parts == nil && len(parts) > 0 {
		s.Parts = map[string]float64{}
	}
	for name, part := range parts {
		if value, ok := part.(float64); ok {
			s.Parts[name] += value
		}
	}
}

type fault struct {
	Source  string `json:"source"` // "environment" or "model"
	Message string `json:"message"`
}

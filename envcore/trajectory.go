package envcore

import "encoding/json"

// A Trajectory is the record of a session's current episode.
type Trajectory struct {
	// EpisodeID and Seed are zero until an episode has started.
	EpisodeID string `json:"episode_id"`
	Seed      uint64 `json:"seed"`

	// TotalReward sums the rewards of all steps, kept or not, and of a truncation. After a fault it is nil.
	TotalReward *float64 `json:"total_reward"`

	Done      bool   `json:"done"`
	Truncated bool   `json:"truncated"`
	EndReason string `json:"end_reason"` // empty until Done; "fault" after a fault

	// Fault says that the episode must not be trained on, and Error says why.
	Fault bool   `json:"fault"`
	Error *Error `json:"error,omitempty"`

	// Cut says that the oldest steps are missing from Steps: recording began late,
	// or they passed the limit of 4 MiB.
	Cut   bool             `json:"cut"`
	Steps []TrajectoryStep `json:"steps"`
}

// A TrajectoryStep is one counted step. Its action can be sent again as it is.
type TrajectoryStep struct {
	Action      json.RawMessage `json:"action"`
	Observation json.RawMessage `json:"observation"` // with its metadata
	Reward      *float64        `json:"reward"`
	Done        bool            `json:"done"`
}

package envcore

import (
	"bytes"
	"encoding/json"
	"strconv"

	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// maxTrajectoryBytes bounds the JSON of the steps that a session keeps. The newest step always stays.
const maxTrajectoryBytes = 4 << 20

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

func (s *session) Record() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recording = true
}

// A stepLog holds the newest steps of an episode, as JSON.
type stepLog struct {
	steps [][]byte
	bytes int
	seen  int // entries, kept or not. A code step is one, however many calls it made.
}

func (l *stepLog) add(req *request, out *engine.Outcome) {
	step := append(make([]byte, 0, len(req.Data)+len(out.Observation)+len(out.Metadata)+160), `{"action":`...)
	step = append(out.AppendStep(append(req.appendAction(step), ',')), '}')

	l.steps, l.bytes = append(l.steps, step), l.bytes+len(step)
	for l.bytes > maxTrajectoryBytes && len(l.steps) > 1 {
		l.bytes -= len(l.steps[0])
		l.steps[0], l.steps = nil, l.steps[1:]
	}
}

// appendObject appends what a policy sent. Text that is not JSON goes in as a string.
func appendObject(dst, data []byte) []byte {
	switch {
	case jsonx.Absent(data):
		return append(dst, "{}"...)
	case jsonx.Valid(data) != nil:
		return jsonx.AppendString(dst, string(data))
	}
	return append(dst, data...)
}

func (c *call) trajectory() (engine.Outcome, error) {
	c.session.mu.Lock()
	c.session.recording = true
	kept, steps := len(c.episode.log.steps), bytes.Join(c.episode.log.steps, []byte(","))
	c.session.mu.Unlock()

	e := &c.episode
	dst := jsonx.AppendString([]byte(`{"episode_id":`), e.id)
	dst = append(strconv.AppendUint(append(dst, `,"seed":`...), e.seed, 10), `,"total_reward":`...)
	if e.fault == nil {
		dst = jsonx.AppendFloat(dst, e.total)
	} else {
		dst = append(append(dst, `null,"error":`...), e.fault.encode()...)
	}
	dst = strconv.AppendBool(append(dst, `,"done":`...), e.done)
	dst = strconv.AppendBool(append(dst, `,"truncated":`...), e.truncated)
	dst = jsonx.AppendString(append(dst, `,"end_reason":`...), e.endReason)
	dst = strconv.AppendBool(append(dst, `,"fault":`...), e.fault != nil)
	dst = strconv.AppendBool(append(dst, `,"cut":`...), kept < e.log.seen)
	return engine.Outcome{Done: e.done, Whole: append(append(append(dst, `,"steps":[`...), steps...), "]}"...)}, nil
}

package engine

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
)

// maxTrajectoryBytes bounds the JSON of the steps that a session keeps. The newest step always stays.
const maxTrajectoryBytes = 4 << 20

// Record makes the session keep its episodes' steps from now on, as [OpTrajectory] also does.
func (s *Session) Record() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recording = true
}

// A stepLog holds the newest steps of an episode, as JSON.
type stepLog struct {
	inherited [][]byte // from before a fork; all its copies share it, and none writes to it
	steps     [][]byte
	bytes     int
	seen      int // entries, kept or not. A code step is one, however many calls it made.
}

func (l *stepLog) add(req *request, out *Outcome) {
	step := append(make([]byte, 0, len(req.Data)+len(out.Observation())+len(out.Metadata)+160), `{"action":`...)
	step = append(out.AppendStep(append(req.appendAction(step), ',')), '}')

	l.steps, l.bytes = append(l.steps, step), l.bytes+len(step)
	for l.bytes > maxTrajectoryBytes && len(l.inherited) > 0 {
		l.bytes -= len(l.inherited[0])
		if l.inherited = l.inherited[1:]; len(l.inherited) == 0 {
			l.inherited = nil // lets go of the array
		}
	}
	for l.bytes > maxTrajectoryBytes && len(l.steps) > 1 {
		l.bytes -= len(l.steps[0])
		l.steps[0], l.steps = nil, l.steps[1:]
	}
}

func (l *stepLog) all() [][]byte { return slices.Concat(l.inherited, l.steps) }

// shared returns the same log in a form that any number of forks can take by assignment.
func (l *stepLog) shared() stepLog { return stepLog{inherited: l.all(), bytes: l.bytes, seen: l.seen} }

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

func (c *call) trajectory() (Outcome, error) {
	c.session.mu.Lock()
	c.session.recording = true
	all := c.episode.log.all()
	c.session.mu.Unlock()
	kept, steps := len(all), bytes.Join(all, []byte(","))

	e := &c.episode
	dst := jsonx.AppendString([]byte(`{"episode_id":`), e.id)
	dst = append(strconv.AppendUint(append(dst, `,"seed":`...), e.seed, 10), `,"total_reward":`...)
	if e.fault == nil {
		dst = jsonx.AppendFloat(dst, e.total)
	} else {
		dst = wire.AppendErrorData(append(dst, `null,"error":`...), e.fault)
	}
	dst = strconv.AppendBool(append(dst, `,"done":`...), e.done)
	dst = strconv.AppendBool(append(dst, `,"truncated":`...), e.truncated)
	dst = jsonx.AppendString(append(dst, `,"end_reason":`...), e.endReason)
	dst = strconv.AppendBool(append(dst, `,"fault":`...), e.fault != nil)
	dst = strconv.AppendBool(append(dst, `,"cut":`...), kept < e.log.seen)
	return Outcome{Done: e.done, Whole: append(append(append(dst, `,"steps":[`...), steps...), "]}"...)}, nil
}

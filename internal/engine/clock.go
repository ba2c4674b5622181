package engine

import (
	"time"

	"github.com/gymd-dev/gymd/envcore"
)

// A watchdog abandons a session's call at its deadline. The timer is left running between
// calls, since setting and stopping one for each would cost a twentieth of a step.
// The session's mutex guards it.
type watchdog struct {
	timer *time.Timer
	rings time.Time // zero if it is not running
}

// watch makes sure that the watchdog looks at the running call by its deadline.
func (s *Session) watch(deadline time.Time) {
	w := &s.watchdog
	if !w.rings.IsZero() && !deadline.Before(w.rings) {
		return
	}
	if w.rings = deadline; w.timer == nil {
		w.timer = time.AfterFunc(time.Until(deadline), s.checkDeadline)
	} else {
		w.timer.Reset(time.Until(deadline))
	}
}

func (s *Session) checkDeadline() {
	s.mu.Lock()
	s.watchdog.rings = time.Time{}
	c := s.running
	late := c != nil && time.Until(c.deadline) <= 0
	if late && !c.over {
		c.late = true
	} else if c != nil && !late {
		s.watch(c.deadline)
	}
	s.mu.Unlock()
	if late {
		c.abandon(c.timedOut())
	}
}

func (w *watchdog) stop() {
	if w.timer != nil {
		w.timer.Stop()
	}
}

func (x *stepContext) Pause(limit time.Duration) (resume func()) {
	c := x.call()
	left := time.Until(c.deadline)
	c.setTimeLeft(limit + left)
	return func() { c.setTimeLeft(left) }
}

func (c *call) setTimeLeft(left time.Duration) {
	if deadline, ok := c.parent.Deadline(); ok {
		left = min(left, time.Until(deadline))
	}
	c.unlessOver(func() {
		c.deadline = time.Now().Add(left)
		c.session.watch(c.deadline)
	})
}

func (c *call) timedOut() *envcore.Error {
	return fault(envcore.ReasonTimeout, "the environment did not answer within %v", c.timeout.Round(time.Millisecond))
}

package engine

import (
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/wire"
)

// A clock gives a call its time. It stands still while the call waits, so that load can't cause a fault.
// The session's mutex guards all but its first three fields.
type clock struct {
	began   time.Time // when the request arrived
	started time.Time // when it was admitted
	timeout time.Duration

	queued   time.Duration // since it started
	deadline time.Time
	pauses   int           // that are under way
	left     time.Duration // when the first of them began
}

func (k *clock) timeLeft() time.Duration {
	if k.pauses > 0 {
		return k.left
	}
	return time.Until(k.deadline)
}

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
	late := c != nil && time.Until(c.clock.deadline) <= 0
	if late && !c.over {
		c.late = true
	} else if c != nil && !late {
		s.watch(c.clock.deadline)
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
	c, k := x.call(), &x.clock
	c.unlessOver(func() {
		k.left = k.timeLeft()
		k.pauses++
		c.setTimeLeft(max(k.left+limit, time.Until(k.deadline)))
	})
	return func() {
		c.unlessOver(func() {
			if k.pauses--; k.pauses == 0 {
				c.setTimeLeft(k.left)
			}
		})
	}
}

// restartClock gives the call its whole time again, and returns how much it had used. One that is late
// stays so, or a tool that obeys the deadline could beat the watchdog and be scored.
func (c *call) restartClock() (used time.Duration) {
	k := &c.clock
	c.unlessOver(func() {
		if used = k.timeout - k.timeLeft(); used >= k.timeout {
			return
		}
		if k.left = k.timeout; k.pauses == 0 {
			c.setTimeLeft(k.timeout)
		}
	})
	return used
}

// setTimeLeft moves the deadline, but never past the caller's own. The mutex is held.
func (c *call) setTimeLeft(left time.Duration) {
	c.clock.deadline = time.Now().Add(left)
	if own, ok := c.parent.Deadline(); ok && own.Before(c.clock.deadline) {
		c.clock.deadline = own
	}
	c.session.watch(c.clock.deadline)
}

func (c *call) timedOut() *envcore.Error {
	return wire.Fault(envcore.ReasonTimeout, "the environment did not answer within %v", c.clock.timeout.Round(time.Millisecond))
}

package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/internal/wire"
)

// A call is one request while it holds the session's turn. It works on a copy of the
// episode and commits it at the end, so a call that is abandoned can change nothing.
//
// This file has its beginning and its end. What happens between them is in step.go.
type call struct {
	parent   context.Context
	session  *Session
	req      request
	exchange *exchange // set if a standard MCP client asked
	resets   int       // the session's count of them, once this call is over

	// Only the goroutine that runs the call changes these.
	instance     *instance
	episode      episode
	nested       nestedCalls
	parts        map[string]float64   // the sums of the rubric's named parts
	resetOptions *driver.ResetOptions // set until the trainer has been told of those that went unread
	acted        bool                 // the tool act has made a move
	grading      bool                 // the rubric is running

	// The session's mutex guards these.
	clock   clock
	over    bool
	late    bool // the watchdog found it past its deadline
	effects effects
	entries []journal.Entry // to be recorded
	ctx     context.Context // made on demand: most steps never ask for Done
	cancel  context.CancelFunc
}

// begin waits for the turn and starts the clock.
func (s *Session) begin(ctx context.Context, req request) (*call, error) {
	arrived := time.Now()
	now, err := s.admit(ctx, &req, arrived)
	if err != nil {
		return nil, err
	}
	c := &call{parent: ctx, session: s, req: req, exchange: req.exchange}
	if req.exchange != nil {
		c.parent, req.exchange.client = context.WithoutCancel(ctx), ctx
	}
	timeout := cmp.Or(req.Timeout, s.opts.StepTimeout)
	if deadline, ok := c.parent.Deadline(); ok {
		timeout = min(timeout, deadline.Sub(now))
	}
	c.clock = clock{began: arrived, started: now, timeout: timeout, deadline: now.Add(timeout)}

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		<-s.turn
		return nil, errClosed()
	}
	if c.exchange != nil && c.exchange.agent.resets != s.resets {
		<-s.turn
		return nil, &envcore.Error{Code: envcore.CodeSession, Message: "the episode is over, and this URL with it"}
	}
	if c.resets = s.resets; req.Op == OpReset && req.replay == nil {
		c.resets++
	}
	if req.Op == OpTrajectory && s.instance != nil && s.instance.fault != nil { // it shows the fault, and doesn't fail of it
		broken := s.instance
		c.failEpisode(broken.fault)
		go s.retire(broken)
	}
	s.running, c.instance, c.episode = c, s.instance, s.episode
	s.watch(c.clock.deadline)
	return c, nil
}

// finish commits the call, or its fault, and passes the turn on.
func (c *call) finish(out *Outcome, err error) error {
	s := c.session
	s.mu.Lock()
	took := time.Since(c.clock.started)
	if took >= c.clock.deadline.Sub(c.clock.started) { // or a tool that obeys the deadline could beat the watchdog and be scored
		err = c.timedOut()
	}
	if c.over {
		s.mu.Unlock()
		s.retire(c.instance)
		return ErrAbandoned
	}
	if c.instance != nil && c.instance.fault != nil {
		err = c.instance.fault
	}
	if err == nil && (c.effects.rewarded || c.effects.ended) {
		err = wire.Fault(envcore.ReasonBadReward, "the environment gave a reward or an ending outside a step")
	}
	if s.closed {
		err = errClosed()
	}
	failure, _ := errors.AsType[*envcore.Error](err)
	if failure != nil && !failure.Fault {
		c.resets = s.resets // a reset that is refused revokes no agent, even if its receipt is then lost
	}
	c.end()
	if failure != nil && (failure.Fault || s.closed) {
		c.failEpisode(failure)
		c.recordFault(failure)
	} else if lost := c.recordUnlessClosed(out, failure); lost != nil {
		failure, err = lost, lost
		c.failEpisode(failure)
	} else {
		c.commit(out, err == nil)
		c.release()
		s.mu.Unlock()
		if err == nil && c.observed() {
			c.observe(out, max(took-c.clock.queued, 0))
		}
		return err
	}
	c.release()
	s.mu.Unlock()
	c.logFault(failure)
	go s.retire(c.instance) // a broken instance may hang in Close too
	return err
}

// commit makes the call's work the session's. The mutex is held.
func (c *call) commit(out *Outcome, succeeded bool) {
	s := c.session
	s.instance, s.episode, s.resets = c.instance, c.episode, c.resets
	if succeeded && out.Counted {
		if s.episode.log.seen++; s.recording {
			s.episode.log.add(&c.req, out)
		} else { // a fork may hold its parent's steps, and only the oldest may be missing
			s.episode.log = stepLog{seen: s.episode.log.seen}
		}
	}
}

// abandon answers for a call that is still running. Its instance is never used again.
func (c *call) abandon(err *envcore.Error) {
	s := c.session
	s.mu.Lock()
	if c.over {
		s.mu.Unlock()
		return
	}
	c.end()
	c.failEpisode(err)
	c.recordFault(err)
	c.release()
	s.mu.Unlock()
	c.logFault(err)
	c.req.Abandoned(err)
}

// failEpisode ends the session's episode with a fault. The mutex is held, and a call of retire must follow.
func (c *call) failEpisode(err *envcore.Error) {
	s := c.session
	if c.req.Op == OpReset || len(c.entries) > 0 && c.entries[0].Kind == journal.Reset {
		s.episode = episode{}
	}
	s.instance, s.resets = nil, c.resets
	s.retiring++
	// A finished episode keeps its result, unless that has missed a reward.
	if e := &s.episode; !e.done || err.Reason == envcore.ReasonBadReward {
		c.noteFault(err, !e.started)
		e.started, e.done, e.endReason, e.fault = true, true, "fault", err
	}
	s.episode.instanceLost = true
}

// end claims the call's outcome, and ends its context. The mutex is held.
func (c *call) end() {
	c.over = true
	if c.cancel != nil {
		c.cancel()
	}
}

// unlessOver runs f under the session's mutex, and reports false if the call was abandoned first.
func (c *call) unlessOver(f func()) bool {
	c.session.mu.Lock()
	defer c.session.mu.Unlock()
	if !c.over {
		f()
	}
	return !c.over
}

// release gives up the turn. The mutex is held.
func (c *call) release() {
	c.session.running = nil
	<-c.session.turn
}

func (c *call) logFault(err *envcore.Error) {
	if !err.Fault {
		return
	}
	c.session.log().Warn("fault", "code", err.Code, "reason", err.Reason, "error", err.Message)
	if c.observed() {
		c.session.opts.Observer.Fault(err.Reason)
	}
}

func (c *call) observed() bool { return c.session.opts.Observer != nil && c.req.replay == nil }

// observe counts a request that has succeeded.
func (c *call) observe(out *Outcome, took time.Duration) {
	observer := c.session.opts.Observer
	if c.req.Op == OpReset {
		observer.Reset()
	} else if out.Counted {
		if observer.Step(took); out.Done {
			observer.EpisodeEnd(c.episode.total, out.Truncated)
		}
	} else if c.req.Op == OpTruncate {
		observer.EpisodeEnd(c.episode.total, true)
	}
}

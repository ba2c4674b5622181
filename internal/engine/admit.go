package engine

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
)

// Queues are those in which an environment's steps have had to wait, such as for a core or a
// worker. Its sessions share them, and look at them before a request starts. The zero value is ready to use.
type Queues struct {
	known atomic.Pointer[[]driver.Queue]
}

func (q *Queues) all() []driver.Queue {
	if q != nil {
		if known := q.known.Load(); known != nil {
			return *known
		}
	}
	return nil
}

func (q *Queues) add(queue driver.Queue) {
	for q != nil {
		var known []driver.Queue
		old := q.known.Load()
		if old != nil {
			known = *old
		}
		if slices.Contains(known, queue) || q.known.CompareAndSwap(old, new(append(slices.Clip(known), queue))) {
			return
		}
	}
}

// admit waits until a request may start, takes the session's turn for it, and returns the time.
//
// A step can't be taken back, so this is the only place where load refuses a request: because a
// queue is full, or because the request's own timeout passes before the work ahead of it is done.
func (s *Session) admit(ctx context.Context, req *request, arrived time.Time) (time.Time, error) {
	if err := ctx.Err(); err != nil {
		return arrived, err
	}
	var queues []driver.Queue
	if req.replay == nil && (req.Op == OpStep || req.Op == OpCallTool || req.Op == OpReset || req.Op == OpTruncate) {
		queues = s.opts.Queues.all()
	}
	if queues == nil {
		select {
		case s.turn <- struct{}{}:
			return arrived, nil
		default:
		}
	}

	patience := ctx
	if req.Timeout > 0 {
		var cancel context.CancelFunc
		patience, cancel = context.WithDeadline(ctx, arrived.Add(req.Timeout))
		defer cancel()
	}
	for _, queue := range queues {
		if queue.Full() && req.exchange == nil { // a standard MCP client would not try again
			return arrived, s.refuseAsBusy(queue.Name(), "the queue for "+queue.Name()+" is full")
		} else if req.Timeout > 0 && queue.AwaitTurn(patience, arrived) != nil {
			return arrived, s.refuseAsBusy(queue.Name(), "timeout_s passed in the queue for "+queue.Name())
		}
	}
	select {
	case s.turn <- struct{}{}:
		return time.Now(), nil
	default:
	}
	select {
	case s.turn <- struct{}{}:
		return time.Now(), nil
	case <-patience.Done():
		if err := ctx.Err(); err != nil {
			return arrived, err
		}
		return arrived, s.refuseAsBusy("session", "timeout_s passed while the session's last request was still running")
	}
}

func (s *Session) refuseAsBusy(queue, why string) error {
	if s.opts.Observer != nil {
		s.opts.Observer.Busy(queue)
	}
	return &envcore.Error{
		Code: envcore.CodeCapacity, Reason: envcore.ReasonBusy, RetryAfterSeconds: 1,
		Message: why + ", so the request did not run: send it again",
	}
}

// maxWait only keeps a deadline finite. A queue moves for as long as what holds its slots has a time limit.
const maxWait = 24 * time.Hour

func (x *stepContext) Arrived() time.Time { return x.clock.began }

func (x *stepContext) Wait(queue driver.Queue) (done func()) {
	opts, since, resume := &x.session.opts, time.Now(), x.Pause(maxWait)
	opts.Queues.add(queue)
	return func() {
		waited := time.Since(since)
		x.call().unlessOver(func() { x.clock.queued += waited })
		if resume(); opts.Observer != nil {
			opts.Observer.Wait(queue.Name(), waited)
		}
	}
}

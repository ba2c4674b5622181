package mount

import (
	"context"
	"sync"
	"time"

	"github.com/gymd-dev/gymd/internal/mcpconn"
	"github.com/gymd-dev/gymd/internal/process"
)

const pingTimeout = 2 * time.Second

// wait reports whether done is closed before ctx ends and limit passes.
// Time in which the upstream's process waits for a core doesn't count.
func (u *upstream) wait(ctx context.Context, done <-chan struct{}, limit time.Duration) bool {
	finished, _ := u.timedWait(ctx, done, limit)
	return finished
}

// timedWait is wait, and also returns how much of limit has surely been used.
func (u *upstream) timedWait(ctx context.Context, done <-chan struct{}, limit time.Duration) (finished bool, spent time.Duration) {
	tick := min(limit/4+1, 250*time.Millisecond)
	timer := time.NewTimer(tick)
	defer timer.Stop()
	var last process.Usage // first read after a tick, so that a quick call pays nothing for it
	for first := true; limit > 0 && ctx.Err() == nil; first = false {
		select {
		case <-done:
			return true, spent
		case <-ctx.Done():
		case <-timer.C:
			now, counted := u.conn.Usage(), tick
			if !first && now.Waited > last.Waited {
				// Threads wait side by side, so the sum may be more than the share of the tick that was lost.
				lost, used := now.Waited-last.Waited, max(now.Ran-last.Ran, 0)
				counted -= min(lost, time.Duration(float64(tick)*float64(lost)/float64(lost+used)))
			}
			if limit -= counted; !first {
				spent += counted
			}
			last = now
			timer.Reset(tick)
		}
	}
	select {
	case <-done:
		return true, spent
	default:
		return false, spent
	}
}

// answers pings an upstream. A refusal is a sign of life too.
func (u *upstream) answers(ctx context.Context, limit time.Duration) bool {
	pinging, cancel := context.WithCancel(ctx)
	defer cancel()
	var err error
	done := make(chan struct{})
	go func() { // a command that has stopped reading would block it
		defer close(done)
		err = u.conn.Ping(pinging)
	}()
	return u.wait(ctx, done, limit) && (err == nil || mcpconn.Answer(err) != nil)
}

// patience is how long an upstream in use may take over a ping. A URL gets as long as for a
// start, since its load is unknown, and a new session is no cure for a server that is blocked.
func (s *mounted) patience() time.Duration {
	if s.URL != "" {
		return startTimeout
	}
	return pingTimeout
}

// discard ends an upstream for all its episodes. It waits, as the next one may need the same port or files.
func (s *mounted) discard(u *upstream, why error) {
	if !u.discarded.Swap(true) && s.group.Err() == nil {
		s.log.Warn("replacing an upstream, whose state is lost", "shared", s.Shared, "error", why)
	}
	_ = u.conn.Close() // it is gone, whatever it said
}

// An outage is a start that ran out of time while no other succeeded. It fails
// the starts that were waiting behind it, or each would wait out the limit in turn.
type outage struct {
	mu        sync.Mutex
	succeeded time.Time
	until     time.Time
	err       error
}

func (o *outage) note(began time.Time, err error, late bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err == nil {
		o.succeeded, o.err = time.Now(), nil
	} else if late && o.succeeded.Before(began) {
		o.until, o.err = time.Now().Add(time.Second), err
	}
}

func (o *outage) current() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if time.Now().After(o.until) {
		return nil
	}
	return o.err
}

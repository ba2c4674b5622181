package client

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/gymd-dev/gymd/envcore"
)

// A backoff returns the pause before the next try, given the latest failure and how many came
// before it. Zero means that a try is of no use.
type backoff func(err error, earlier int) time.Duration

// retry calls try until it succeeds, pause gives up, or the window has passed since the first failure.
// closed may be nil.
func retry(ctx context.Context, closed <-chan struct{}, window time.Duration, pause backoff, try func() error) error {
	var giveUp time.Time
	for earlier := 0; ; earlier++ {
		err := try()
		if err == nil {
			return nil
		} else if earlier == 0 || errors.As(err, new(newOutage)) {
			giveUp = time.Now().Add(window)
		}
		wait := min(pause(err, earlier), time.Until(giveUp))
		if wait <= 0 {
			return err
		}
		select {
		case <-time.After(wait):
		case <-closed:
			return ErrDisconnected
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		}
	}
}

// A newOutage is the failure of a connection that had answered pings. The window starts again with it.
type newOutage struct{ error }

func (e newOutage) Unwrap() error { return e.error }

// reconnectPause doubles from 5 ms to a second. It varies, so that a server's clients don't all return at once.
func reconnectPause(earlier int) time.Duration {
	longest := min(5*time.Millisecond<<min(earlier, 8), time.Second)
	return longest/2 + rand.N(longest/2)
}

// whileBusy pauses for as long as a busy server asks, and then for up to eight times that.
func whileBusy(err error, earlier int) time.Duration {
	refused := asBusy(err)
	if refused == nil {
		return 0
	}
	seconds := min(cmp.Or(max(refused.RetryAfterSeconds, 0), 1), time.Hour.Seconds()) * (1 + rand.Float64()/2)
	return time.Duration(seconds*float64(time.Second)) << min(earlier, 3)
}

// asBusy returns err if it is the refusal of a request that could not start, and changed nothing.
func asBusy(err error) *envcore.Error {
	if e, ok := errors.AsType[*envcore.Error](err); ok && e.Code == envcore.CodeCapacity && e.Reason == envcore.ReasonBusy {
		return e
	}
	return nil
}

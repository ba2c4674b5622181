package client

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/gymd-dev/gymd/envcore"
)

const defaultBusyWindow = time.Hour

// asBusy returns err if it is the refusal of a request that could not start, and changed nothing.
func asBusy(err error) *envcore.Error {
	if e, ok := errors.AsType[*envcore.Error](err); ok && e.Code == envcore.CodeCapacity && e.Reason == envcore.ReasonBusy {
		return e
	}
	return nil
}

// whileBusy calls try until it is not refused as busy, or the window has passed since the first refusal.
// It pauses for as long as the server asks, and then for up to eight times that.
func whileBusy(ctx context.Context, window time.Duration, closed <-chan struct{}, try func() error) error {
	var giveUp time.Time
	for factor := 1.0; ; factor = min(2*factor, 8) {
		err := try()
		refused := asBusy(err)
		if refused == nil {
			return err
		} else if giveUp.IsZero() {
			giveUp = time.Now().Add(window)
		}
		left := time.Until(giveUp).Seconds()
		if left <= 0 {
			return err
		}
		pause := cmp.Or(refused.RetryAfterSeconds, 1) * factor * (1 + rand.Float64()/2)
		select {
		case <-time.After(time.Duration(min(pause, left) * float64(time.Second))):
		case <-closed:
			return ErrDisconnected
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		}
	}
}

package client

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/wire"
)

const (
	defaultResumeWindow = 2 * time.Minute

	firstBackoff, lastBackoff = 5 * time.Millisecond, time.Second
	connectTimeout            = 10 * time.Second

	defaultSilenceTimeout = 30 * time.Second
)

// A newOutage is the failure of a connection that had answered pings. The resume window starts again with it.
type newOutage struct{ error }

func (e newOutage) Unwrap() error { return e.error }

// deliver gets a reply to message, over new connections if need be. If it gives up, nobody knows
// whether the request ran, so the link takes no more requests.
func (l *link) deliver(message []byte) (reply, error) {
	r, err := l.attempt(message)
	if err == nil {
		return r, nil
	}
	canResume := func(err error) bool { return l.info.SessionID != "" && l.lifetime.Err() == nil && worthRetrying(err) }
	r, err = retry(l.lifetime, l.settings.resumeWindow, err, canResume, func() (reply, error) { return l.attempt(message) })
	if err != nil {
		l.cancel()
		if !errors.Is(err, ErrDisconnected) {
			err = fmt.Errorf("%w: %w", ErrDisconnected, err)
		}
	}
	return r, err
}

func (l *link) attempt(message []byte) (reply, error) {
	c, err := l.connected()
	if err != nil {
		return reply{}, err
	}
	var silence time.Duration
	if l.info.SessionID != "" { // otherwise nothing could be resumed, and the server may be one that a step keeps from answering pings
		silence = l.settings.silenceTimeout
	}
	r, err := c.exchange(l.lifetime, message, silence)
	if err != nil && c.ponged.Load() {
		err = newOutage{err}
	}
	if err == nil && r.seq == 0 && r.typ == wire.TypeError && l.info.SessionID != "" {
		// A restarted server may have no room for the session yet.
		if refused := r.decode("", nil); hasCode(refused, envcore.CodeCapacity) && asBusy(refused) == nil {
			err = refused
		}
	}
	if err != nil && l.lifetime.Err() == nil { // after close has begun, it ends the connection itself
		l.mu.Lock()
		l.conn = nil
		l.mu.Unlock()
		c.drop()
	}
	return r, err
}

func (l *link) connected() (*conn, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lifetime.Err() != nil {
		return nil, ErrDisconnected
	}
	if l.conn == nil {
		ctx, cancel := context.WithTimeout(l.lifetime, connectTimeout)
		defer cancel()
		c, err := dial(ctx, l.urlFor(l.info.SessionID, true), l.settings)
		if err != nil {
			return nil, err
		}
		l.conn = c
	}
	return l.conn, nil
}

// retry follows the failure err with more tries, with exponential back-off, for as long as
// the latest failure is transient and the window lasts. It returns the last try's outcome.
func retry[T any](ctx context.Context, window time.Duration, err error, transient func(error) bool, try func() (T, error)) (value T, _ error) {
	giveUp := time.Now().Add(window)
	for backoff := firstBackoff; err != nil && transient(err) && time.Now().Before(giveUp); backoff = min(2*backoff, lastBackoff) {
		select {
		case <-time.After(backoff/2 + rand.N(backoff/2)): // jitter, so that a server's clients don't all return at once
			value, err = try()
			if errors.As(err, new(newOutage)) {
				giveUp = time.Now().Add(window)
			}
		case <-ctx.Done():
			return value, errors.Join(ctx.Err(), err)
		}
	}
	return value, err
}

// worthRetrying is false for a refusal that will not pass, and when another client has taken the session over.
func worthRetrying(err error) bool {
	if refused, ok := errors.AsType[*StatusError](err); ok {
		return refused.StatusCode >= http.StatusInternalServerError || refused.StatusCode == http.StatusTooManyRequests
	}
	return !closedOnPurpose(err)
}

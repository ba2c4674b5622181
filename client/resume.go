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

	// replySlack is how long past the step timeout a silent connection is trusted.
	replySlack = 10 * time.Second
)

// deliver gets a reply to message, over new connections if need be. If it gives up, nobody knows
// whether the request ran, so the link is over.
func (l *link) deliver(message []byte) (reply, error) {
	var giveUp time.Time
	for backoff := firstBackoff; ; backoff = min(2*backoff, lastBackoff) {
		r, err := l.attempt(message)
		if err == nil {
			return r, nil
		}
		if giveUp.IsZero() {
			giveUp = time.Now().Add(l.settings.resumeWindow)
		}
		if l.info.SessionID == "" || !worthRetrying(err) || time.Now().After(giveUp) || l.lifetime.Err() != nil {
			l.cancel()
			if !errors.Is(err, ErrDisconnected) {
				err = fmt.Errorf("%w: %w", ErrDisconnected, err)
			}
			return reply{}, err
		}
		select {
		case <-afterAbout(backoff):
		case <-l.lifetime.Done():
		}
	}
}

func (l *link) attempt(message []byte) (reply, error) {
	c, err := l.connected()
	if err != nil {
		return reply{}, err
	}
	ctx := l.lifetime
	if l.info.SessionID != "" {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(l.info.StepTimeout*float64(time.Second))+replySlack)
		defer cancel()
	}
	r, err := c.exchange(ctx, message)
	if err == nil && r.seq == 0 && r.typ == wire.TypeError && l.info.SessionID != "" {
		// A restarted server may have no room for the session yet.
		if refused, ok := errors.AsType[*envcore.Error](r.decode("", nil)); ok && refused.Code == envcore.CodeCapacity {
			err = refused
		}
	}
	if err != nil && l.lifetime.Err() == nil { // otherwise close wants the connection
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

// afterAbout waits half to all of d, so that clients which lost one server don't return at once.
func afterAbout(d time.Duration) <-chan time.Time { return time.After(d/2 + rand.N(d/2)) }

// worthRetrying is false for a refusal that will not pass, and when another client has taken the session over.
func worthRetrying(err error) bool {
	if refused, ok := errors.AsType[*StatusError](err); ok {
		return refused.StatusCode >= http.StatusInternalServerError || refused.StatusCode == http.StatusTooManyRequests
	}
	return !closedOnPurpose(err)
}

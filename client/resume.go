package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/wire"
)

const connectTimeout = 10 * time.Second

// deliver gets a reply to message, over new connections if need be. If it gives up, nobody knows
// whether the request ran, so the link takes no more requests.
func (l *link) deliver(message []byte) (r reply, err error) {
	whileResumable := func(err error, earlier int) time.Duration {
		if l.info.SessionID == "" || l.lifetime.Err() != nil || !worthRetrying(err) {
			return 0
		}
		return reconnectPause(earlier)
	}
	err = retry(l.lifetime, nil, l.settings.resumeWindow, whileResumable, func() (err error) {
		r, err = l.attempt(message)
		return err
	})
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

// worthRetrying is false for a refusal that will not pass, and when another client has taken the session over.
func worthRetrying(err error) bool {
	if refused, ok := errors.AsType[*StatusError](err); ok {
		return refused.StatusCode >= http.StatusInternalServerError || refused.StatusCode == http.StatusTooManyRequests
	}
	return !closedOnPurpose(err)
}

package client

import (
	"context"
	"errors"
	"net/url"
	"time"

	"github.com/gorilla/websocket"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/wire"
)

// openLink tries again if the server is shutting down, as the next connection may reach another
// replica, or the same one after its restart. Any other failure of the first try is returned at once.
func openLink(ctx context.Context, baseURL string, s settings) (*link, error) {
	u, err := endpoint(baseURL, "ws", "/ws")
	if err != nil {
		return nil, err
	}
	l, err := openLinkOnce(ctx, u, s)
	if !shuttingDown(err) {
		return l, err
	}
	giveUp := time.Now().Add(s.resumeWindow)
	for backoff := firstBackoff; time.Now().Before(giveUp); backoff = min(2*backoff, lastBackoff) {
		select {
		case <-afterAbout(backoff):
		case <-ctx.Done():
			return nil, errors.Join(ctx.Err(), err)
		}
		l, err = openLinkOnce(ctx, u, s)
		if _, answered := errors.AsType[*envcore.Error](err); err == nil || (answered && !shuttingDown(err)) || !worthRetrying(err) {
			break
		}
	}
	return l, err
}

func shuttingDown(err error) bool {
	if refused, ok := errors.AsType[*envcore.Error](err); ok {
		return refused.Reason == envcore.ReasonDraining
	}
	closed, ok := errors.AsType[*websocket.CloseError](err)
	return ok && closed.Code == websocket.CloseGoingAway
}

func openLinkOnce(ctx context.Context, u *url.URL, s settings) (_ *link, err error) {
	l := &link{url: u, settings: s, turn: make(chan struct{}, 1)}
	if l.conn, err = dial(ctx, l.urlFor(s.sessionID, false), s); err != nil {
		return nil, err
	}
	l.lifetime, l.cancel = context.WithCancel(context.Background())
	if s.resumeWindow <= 0 {
		return l, nil
	}
	r, err := l.conn.exchange(ctx, encodeRequest(wire.TypeSession, 0, nil))
	if err == nil {
		err = r.decode(wire.TypeSession, &l.info)
	}
	if e, ok := errors.AsType[*envcore.Error](err); err != nil && (!ok || e.Code != envcore.CodeUnknownType) { // which is OpenEnv's answer
		_ = l.close()
		return nil, err
	}
	l.seq = l.info.LastSeq
	return l, nil
}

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
func openLink(ctx context.Context, baseURL string, s settings) (l *link, _ error) {
	base, err := wire.BaseURL(baseURL, "/ws")
	if err != nil {
		return nil, err
	}
	duringRestart := func(err error, earlier int) time.Duration {
		_, answered := errors.AsType[*envcore.Error](err)
		if shuttingDown(err) || (earlier > 0 && !answered && worthRetrying(err)) {
			return reconnectPause(earlier)
		}
		return 0
	}
	err = retry(ctx, nil, s.resumeWindow, duringRestart, func() (err error) {
		l, err = openLinkOnce(ctx, wire.RouteURL(*base, "/ws"), s)
		return err
	})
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
	l := &link{url: u, settings: s, lock: make(chan struct{}, 1)}
	if l.conn, err = dial(ctx, l.urlFor(s.sessionID, false), s); err != nil {
		return nil, err
	}
	l.lifetime, l.cancel = context.WithCancel(context.Background())
	if s.resumeWindow <= 0 {
		return l, nil
	}
	r, err := l.conn.exchange(ctx, l.encode(wire.TypeSession, 0, nil), 0)
	if err == nil {
		err = r.decode(wire.TypeSession, &l.info)
	}
	if err != nil && !hasCode(err, envcore.CodeUnknownType) { // OpenEnv doesn't know this message, and can't resume
		_ = l.close()
		return nil, err
	}
	l.seq = l.info.LastSeq
	return l, nil
}

package client

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
)

const (
	defaultResumeWindow = 2 * time.Minute

	firstBackoff, lastBackoff = 5 * time.Millisecond, time.Second
	connectTimeout            = 10 * time.Second

	// replySlack is how long past the step timeout a silent connection is trusted.
	replySlack = 10 * time.Second
)

// A link is a session on a server, over whichever connection works. It sends one request
// at a time. On a gymd server it numbers them, so that it can send one again after a break.
type link struct {
	url      *url.URL
	settings settings
	turn     chan struct{}

	// lifetime ends with close, and so does all that is still being tried.
	lifetime context.Context
	cancel   context.CancelFunc

	// The turn guards these.
	info wire.SessionInfo // with no id, the link doesn't resume
	seq  uint64

	mu   sync.Mutex
	conn *conn // nil after a break
}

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
		case <-time.After(backoff/2 + rand.N(backoff/2)):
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

// shuttingDown tells such a server's refusal from a full one's, which gives its limit.
func shuttingDown(err error) bool {
	if refused, ok := errors.AsType[*envcore.Error](err); ok {
		return refused.Code == envcore.CodeCapacity && refused.MaxSessions == 0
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

func (l *link) urlFor(sessionID string, takeover bool) string {
	u, query := *l.url, l.url.Query()
	if sessionID != "" {
		query.Set("session_id", sessionID)
	}
	if takeover {
		query.Set("takeover", "1")
	}
	u.RawQuery = query.Encode()
	return u.String()
}

func encodeRequest(typ string, seq uint64, data []byte) []byte {
	message := jsonx.AppendString([]byte(`{"type":`), typ)
	if seq != 0 {
		message = fmt.Appendf(message, `,"seq":%d`, seq)
	}
	if !jsonx.Absent(data) {
		message = append(jsonx.AppendName(message, "data"), data...)
	}
	return append(message, '}')
}

// request sends a message of the given type, and returns its reply.
func (l *link) request(ctx context.Context, typ string, data any) (reply, error) {
	encoded, err := jsonx.Marshal(data)
	if err != nil {
		return reply{}, fmt.Errorf("encoding the %s: %w", typ, err)
	}
	return inTurn(ctx, l, func() (reply, error) {
		var seq uint64
		if l.info.SessionID != "" && (typ == wire.TypeReset || typ == wire.TypeStep || typ == wire.TypeTruncate || typ == wire.TypeFork) {
			seq = l.seq + 1
		}
		r, err := l.deliver(encodeRequest(typ, seq, encoded))
		if err == nil {
			err = r.advance(&l.seq, seq)
		}
		return r, err
	})
}

// inTurn runs work in the link's turn. If ctx ends first, work still runs to its end, so that the
// next request finds the numbering in step.
func inTurn[T any](ctx context.Context, l *link, work func() (T, error)) (zero T, _ error) {
	if err := ctx.Err(); err != nil {
		return zero, err
	}
	select {
	case l.turn <- struct{}{}:
	case <-ctx.Done():
		return zero, ctx.Err()
	}
	if ctx.Done() == nil {
		defer func() { <-l.turn }()
		return work()
	}
	var value T
	done := make(chan error, 1)
	go func() {
		defer func() { <-l.turn }()
		var err error
		value, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return zero, ctx.Err()
	}
}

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
		case <-time.After(backoff/2 + rand.N(backoff/2)):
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

// worthRetrying is false for a refusal that will not pass, and when another client has taken the session over.
func worthRetrying(err error) bool {
	if refused, ok := errors.AsType[*StatusError](err); ok {
		return refused.StatusCode >= http.StatusInternalServerError || refused.StatusCode == http.StatusTooManyRequests
	}
	return !closedOnPurpose(err)
}

func (l *link) close() error {
	l.cancel()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn != nil {
		l.conn.close()
		l.conn = nil
	}
	return nil
}

package client

import (
	"context"
	"fmt"
	"net/url"
	"sync"

	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
)

// A link is a session on a server, over whichever connection works. It sends one request
// at a time. On a gymd server it numbers them, so that it can send one again after a break.
type link struct {
	url      *url.URL
	settings settings
	lock     chan struct{} // held for a request; a channel, so that waiting for it can be cancelled

	// lifetime ends with close, which stops any request or reconnection under way.
	lifetime context.Context
	cancel   context.CancelFunc

	// lock guards these.
	info wire.SessionInfo // with no id, the link doesn't resume
	seq  uint64

	mu   sync.Mutex
	conn *conn // nil after a break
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

// changesEpisode reports whether a request of this type runs the environment's code to change its episode.
func changesEpisode(typ string) bool {
	return typ == wire.TypeReset || typ == wire.TypeStep || typ == wire.TypeTruncate
}

func (l *link) encode(typ string, seq uint64, data []byte) []byte {
	message := jsonx.AppendString([]byte(`{"type":`), typ)
	if seq != 0 {
		message = fmt.Appendf(message, `,"seq":%d`, seq)
	}
	if l.settings.stepTimeout > 0 && changesEpisode(typ) {
		message = jsonx.AppendFloat(jsonx.AppendName(message, "timeout_s"), l.settings.stepTimeout.Seconds())
	}
	if !jsonx.Absent(data) {
		message = append(jsonx.AppendName(message, "data"), data...)
	}
	return append(message, '}')
}

// request sends a message of the given type, and returns its reply.
func (l *link) request(ctx context.Context, typ string, data any) (r reply, err error) {
	encoded, err := jsonx.Marshal(data)
	if err != nil {
		return reply{}, fmt.Errorf("encoding the %s: %w", typ, err)
	}
	err = l.whileBusy(ctx, func() error {
		if r, err = l.requestOnce(ctx, typ, encoded); err != nil {
			return err
		}
		return r.busy()
	})
	return r, err
}

func (l *link) whileBusy(ctx context.Context, try func() error) error {
	return retry(ctx, l.lifetime.Done(), l.settings.busyWindow, whileBusy, try)
}

func (l *link) requestOnce(ctx context.Context, typ string, encoded []byte) (reply, error) {
	return withLock(ctx, l, func() (reply, error) {
		var seq uint64
		if l.info.SessionID != "" && (changesEpisode(typ) || typ == wire.TypeFork) {
			seq = l.seq + 1
		}
		r, err := l.deliver(l.encode(typ, seq, encoded))
		if err == nil {
			err = r.advance(&l.seq, seq)
		}
		return r, err
	})
}

// withLock runs work while it holds the link's lock. If ctx ends first, work still runs to its end,
// so that the sequence numbers stay the same as the server's.
func withLock[T any](ctx context.Context, l *link, work func() (T, error)) (zero T, _ error) {
	if err := ctx.Err(); err != nil {
		return zero, err
	}
	select {
	case l.lock <- struct{}{}:
	case <-ctx.Done():
		return zero, ctx.Err()
	}
	if ctx.Done() == nil {
		defer func() { <-l.lock }()
		return work()
	}
	var value T
	done := make(chan error, 1)
	go func() {
		defer func() { <-l.lock }()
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

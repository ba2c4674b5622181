package mount

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gymd-dev/gymd/internal/driver"
)

// pools is a Mount as a [driver.Pool]. It is a type of its own to keep these methods out of Mount's.
type pools struct{ *Mount }

// pool returns the Mount as its tools name it. Only one that has a reset tool is a [driver.Resetter].
func (m *Mount) pool() driver.Pool {
	if slices.ContainsFunc(m.servers, func(s *mounted) bool { return s.ResetTool != "" }) {
		return resetter{pools{m}}
	}
	return pools{m}
}

func (p pools) ForwardedHeaders() (names []string) {
	for _, s := range p.servers {
		names = append(names, s.ForwardHeaders...)
	}
	return names
}

func (p pools) Acquire(ctx context.Context) (driver.Lease, error) {
	defer driver.StopClock(ctx)()
	bindings := make(lease, 0, len(p.servers))
	for _, s := range p.servers {
		b, err := &binding{server: s, id: rand.Text()}, s.group.Err()
		if err == nil && len(s.ForwardHeaders) == 0 {
			err = b.bind(ctx)
		}
		if err != nil {
			bindings.Release()
			return nil, s.fault("could not be started", err)
		}
		bindings = append(bindings, b)
	}
	return bindings, nil
}

// A lease is an episode's binding to each server.
type lease []*binding

func (l lease) Release() {
	for _, b := range l {
		b.mu.Lock()
		if b.released = true; b.upstream != nil {
			b.upstream.release()
		}
		b.mu.Unlock()
	}
}

// A binding ties one episode to its upstream of one server.
type binding struct {
	server   *mounted
	wasReset atomic.Bool // the server's reset tool has been called

	mu       sync.Mutex
	id       string    // for X-Session-Id; that of the upstream, unless it is shared
	upstream *upstream // nil until the first call, if the handshake needs the caller's headers
	lost     bool      // an upstream of the episode's own has been discarded, with its state
	released bool
}

// bind finds an upstream. ctx has the caller's headers, if the handshake needs them.
func (b *binding) bind(ctx context.Context) (err error) {
	if s := b.server; s.Shared {
		b.upstream, err = s.share(ctx)
	} else if b.upstream, err = s.spares.Take(ctx, func(u *upstream) bool { return s.usable(ctx, u) }); err == nil {
		b.id = b.upstream.id
	}
	return err
}

// connected returns the upstream, and the context for r on it. It replaces one that a call has put out of use.
func (b *binding) connected(ctx context.Context, r request) (*upstream, context.Context, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.released {
		return nil, nil, errors.New("the episode is over")
	}
	s := b.server
	if up := b.upstream; up != nil {
		if s.Shared && up.conn.Ended() {
			s.discard(up, errors.New("it has ended"))
		} else if up.abandoned.Load() && (!s.Shared || len(s.traffic.underWay()) <= 1) { // others' calls would hold up the ping
			if up.answers(s.withEpisode(ctx, r.Header, b.id), s.patience()) {
				up.abandoned.Store(false)
			} else if ctx.Err() == nil {
				s.discard(up, errors.New("it has not answered since a call was cancelled"))
			}
		}
		if up.discarded.Load() {
			up.release()
			b.upstream, b.lost = nil, !s.Shared
		}
	}
	if b.lost && r.needsState {
		return nil, nil, ErrStateLost
	}
	if b.upstream == nil {
		if err := b.bind(s.withEpisode(ctx, r.Header, b.id)); err != nil {
			return nil, nil, err
		}
	}
	return b.upstream, s.withEpisode(ctx, r.Header, b.id), nil // bind may have changed the id
}

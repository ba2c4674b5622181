package mount

import (
	"context"
	"errors"
	"sync"

	"github.com/gymd-dev/gymd/internal/driver"
)

// pools is a Mount as a [driver.Pool]. It is a type of its own to keep these methods out of Mount's.
type pools struct{ *Mount }

func (p pools) ForwardedHeaders() (names []string) {
	for _, s := range p.servers {
		names = append(names, s.ForwardHeaders...)
	}
	return names
}

func (p pools) Acquire(ctx context.Context) (driver.Lease, error) {
	ctx, cancel := beforeDeadline(ctx)
	defer cancel()
	bindings := make(lease, 0, len(p.servers))
	for _, s := range p.servers {
		b, err := s.bind(ctx)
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
	server *mounted
	id     string // for X-Session-Id

	mu       sync.Mutex
	upstream *upstream // nil until the first call, if the handshake needs the caller's headers
	released bool
}

// connected returns the upstream. If there is none yet, it starts one with the headers in ctx.
func (b *binding) connected(ctx context.Context) (_ *upstream, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.released {
		return nil, errors.New("the episode is over")
	}
	if b.upstream == nil {
		if err := b.server.starts.Acquire(ctx); err != nil {
			return nil, err
		}
		defer b.server.starts.Release()
		b.upstream, err = b.server.start(ctx, b.id)
	}
	return b.upstream, err
}

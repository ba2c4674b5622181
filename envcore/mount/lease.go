package mount

import (
	"context"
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
	seats := make(lease, 0, len(p.servers))
	for _, s := range p.servers {
		seat, err := s.pool.seat(ctx)
		if err != nil {
			seats.Release()
			return nil, s.fault("could not be started", err)
		}
		seats = append(seats, seat)
	}
	return seats, nil
}

// A lease is an episode's seat at each server.
type lease []*seat

func (l lease) Release() {
	for _, seat := range l {
		seat.leave()
	}
}

// A seat is one episode's use of one server.
type seat struct {
	pool *pool
	id   string // for X-Session-Id

	mu       sync.Mutex
	upstream *upstream // nil until the first call, if the handshake needs the caller's headers
	left     bool
}

func (s *seat) connected(ctx context.Context) (_ *upstream, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.left {
		return nil, errEpisodeOver
	}
	if s.upstream == nil {
		s.upstream, err = s.pool.startInTurn(ctx)
	}
	return s.upstream, err
}

func (s *seat) leave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.left = true; s.upstream != nil {
		s.upstream.release()
	}
}

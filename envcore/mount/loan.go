package mount

import (
	"context"
	"sync"

	"github.com/gymd-dev/gymd/internal/engine"
)

// A lender is a Mount as the step path sees it, which keeps these methods out of Mount's own.
type lender struct{ *Mount }

func (l lender) ForwardedHeaders() (names []string) {
	for _, s := range l.servers {
		names = append(names, s.ForwardHeaders...)
	}
	return names
}

func (l lender) Lend(ctx context.Context) (engine.Loan, error) {
	ctx, cancel := beforeDeadline(ctx)
	defer cancel()
	seats := make(loan, 0, len(l.servers))
	for _, s := range l.servers {
		seat, err := s.pool.seat(ctx)
		if err != nil {
			seats.Return()
			return nil, s.fault("could not be started", err)
		}
		seats = append(seats, seat)
	}
	return seats, nil
}

// A loan is an episode's seat at each server.
type loan []*seat

func (l loan) Return() {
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

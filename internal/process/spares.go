package process

import (
	"context"
	"time"
)

// Spares starts workers ahead of need. Each is used once.
type Spares[T any] struct {
	starts *Queue
	start  func(context.Context) (T, error)
	failed func(error)
	ready  chan T
	places chan struct{} // has a token for each spare that is ready or starting
}

// NewSpares makes room for size spares, and starts none yet. Each start
// takes a slot of starts. failed hears of those that fail in the background.
func NewSpares[T any](size int, starts *Queue, start func(context.Context) (T, error), failed func(error)) *Spares[T] {
	return &Spares[T]{starts, start, failed, make(chan T, size), make(chan struct{}, size)}
}

// Add makes a running worker a spare. There must be room for it.
func (s *Spares[T]) Add(worker T) {
	s.places <- struct{}{}
	s.ready <- worker
}

// Take returns a spare that usable accepts, or starts a worker if its turn to do so comes first. usable closes
// those that it rejects. Only a success refills the spares, so what can't start is tried once for each caller.
func (s *Spares[T]) Take(ctx context.Context, usable func(T) bool) (T, error) {
	worker, gotSlot, err := await(ctx, s.starts, time.Time{}, s.ready)
	if gotSlot {
		worker, err = s.start(ctx)
		s.starts.Release()
	} else if err == nil {
		if <-s.places; !usable(worker) {
			if err = ctx.Err(); err == nil {
				return s.Take(ctx, usable)
			}
		}
	}
	if err != nil {
		return *new(T), err
	}
	s.Refill()
	return worker, nil
}

// Refill starts a spare in the background for each free place. It doesn't retry.
func (s *Spares[T]) Refill() {
	for range cap(s.places) {
		select {
		case s.places <- struct{}{}:
			go s.fill()
		default:
			return
		}
	}
}

func (s *Spares[T]) fill() {
	s.starts.Wait()
	defer s.starts.Release()
	if worker, err := s.start(context.Background()); err == nil {
		s.ready <- worker
	} else {
		<-s.places
		s.failed(err)
	}
}

// Close waits for the spares that are starting, and gives each spare to discard. No more are made. Call it once.
func (s *Spares[T]) Close(discard func(T)) {
	for range cap(s.places) {
		select {
		case s.places <- struct{}{}:
		case worker := <-s.ready:
			discard(worker)
		}
	}
}

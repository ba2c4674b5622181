package process

import (
	"context"
	"fmt"
	"sync"
)

// A Queue has a number of slots, and makes a caller wait while all are taken.
type Queue struct {
	slots chan struct{}
	busy  string
}

// NewQueue returns a queue. busy begins the error of a caller whose context ends while it waits.
func NewQueue(slots int, busy string) *Queue { return &Queue{make(chan struct{}, slots), busy} }

// Acquire waits for a slot until ctx ends.
func (q *Queue) Acquire(ctx context.Context) error {
	_, _, err := await[struct{}](ctx, q, nil)
	return err
}

// Wait waits for a slot for as long as it takes.
func (q *Queue) Wait() { _ = q.Acquire(context.Background()) }

// Release gives a slot back.
func (q *Queue) Release() { <-q.slots }

// await is the one place where a caller waits. It gets a slot, or a spare if one is ready first.
func await[T any](ctx context.Context, q *Queue, ready <-chan T) (spare T, gotSlot bool, err error) {
	select {
	case spare = <-ready:
		return spare, false, nil
	default:
	}
	select {
	case q.slots <- struct{}{}: // even if ctx has ended, so that only a real wait can fail
		return spare, true, nil
	default:
	}
	select {
	case spare = <-ready:
		return spare, false, nil
	case q.slots <- struct{}{}:
		return spare, true, nil
	case <-ctx.Done():
		return spare, false, fmt.Errorf("%s: %w", q.busy, ctx.Err())
	}
}

// A Pool keeps workers between uses. Its queue bounds how many are in use.
type Pool[T comparable] struct {
	Queue *Queue

	mu   sync.Mutex
	idle []T
}

// Use waits for a slot, and gives use the worker that was used last, whose caches are the warmest. If none is
// idle it gives the zero value, and use starts one. The pool keeps the worker that use returns, unless that is zero.
func (p *Pool[T]) Use(ctx context.Context, use func(T) (T, error)) (err error) {
	if err := p.Queue.Acquire(ctx); err != nil {
		return err
	}
	defer p.Queue.Release()
	var worker, none T
	p.mu.Lock()
	if last := len(p.idle) - 1; last >= 0 {
		worker, p.idle = p.idle[last], p.idle[:last]
	}
	p.mu.Unlock()
	if worker, err = use(worker); worker != none {
		p.Add(worker)
	}
	return err
}

// Add makes a running worker an idle one.
func (p *Pool[T]) Add(worker T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, worker)
}

// Drain removes and returns the idle workers.
func (p *Pool[T]) Drain() (idle []T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	idle, p.idle = p.idle, nil
	return idle
}

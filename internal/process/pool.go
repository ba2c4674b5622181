package process

import (
	"context"
	"sync"
)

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

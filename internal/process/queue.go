package process

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/gymd-dev/gymd/internal/driver"
)

// maxWaiting is how many may wait in one queue before new requests are refused. It is the size of the largest batch.
const maxWaiting = 4096

// A Queue shares a number of slots, such as cores or workers. It is the one way in which a step waits for
// something scarce: the step's clock stops meanwhile, and requests are served in the order of their arrival.
type Queue struct {
	name string

	mu      sync.Mutex
	free    int
	waiting []*waiter // by rank
}

type waiter struct {
	rank    time.Time
	granted chan struct{}
}

// NewQueue returns a queue. name says what is waited for, in errors and metrics.
func NewQueue(name string, slots int) *Queue { return &Queue{name: name, free: slots} }

// Name implements [driver.Queue].
func (q *Queue) Name() string { return q.name }

// Waiting returns how many are waiting for a slot.
func (q *Queue) Waiting() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.waiting)
}

// Full implements [driver.Queue].
func (q *Queue) Full() bool { return q.Waiting() >= maxWaiting }

// AwaitTurn implements [driver.Queue].
func (q *Queue) AwaitTurn(ctx context.Context, arrived time.Time) error {
	_, _, err := await[struct{}](ctx, q, arrived, nil)
	if err == nil {
		q.Release()
	}
	return err
}

// Acquire waits for a slot until ctx ends.
func (q *Queue) Acquire(ctx context.Context) error {
	_, _, err := await[struct{}](ctx, q, time.Time{}, nil)
	return err
}

// Wait waits for a slot for as long as it takes.
func (q *Queue) Wait() { _ = q.Acquire(context.Background()) }

// Release gives a slot back.
func (q *Queue) Release() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) == 0 {
		q.free++
		return
	}
	close(q.waiting[0].granted)
	q.waiting[0], q.waiting = nil, q.waiting[1:]
}

// await gets a slot, or a spare if one is ready first. A zero rank stands for the arrival of ctx's step.
func await[T any](ctx context.Context, q *Queue, rank time.Time, ready <-chan T) (spare T, gotSlot bool, err error) {
	select {
	case spare = <-ready:
		return spare, false, nil
	default:
	}
	step, inStep := ctx.Value(driver.StepKey{}).(driver.Step)
	if rank.IsZero() {
		if rank = time.Now(); inStep {
			rank = step.Arrived()
		}
	}
	w := q.join(rank)
	if w == nil {
		return spare, true, nil // even if ctx has ended, so that only a real wait can fail
	} else if inStep {
		defer step.Wait(q)()
	}
	select {
	case <-w.granted:
		return spare, true, nil
	case spare = <-ready:
	case <-ctx.Done():
		err = fmt.Errorf("waiting for %s: %w", q.name, ctx.Err())
	}
	if !q.leave(w) {
		q.Release()
	}
	return spare, false, err
}

// join takes a free slot and returns nil, or else takes a place in the queue.
func (q *Queue) join(rank time.Time) *waiter {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.free > 0 {
		q.free--
		return nil
	}
	w := &waiter{rank, make(chan struct{})}
	q.waiting = slices.Insert(q.waiting, sort.Search(len(q.waiting), func(i int) bool { return q.waiting[i].rank.After(rank) }), w)
	return w
}

// leave reports false if w has just been given a slot.
func (q *Queue) leave(w *waiter) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.Index(q.waiting, w)
	if i >= 0 {
		q.waiting = slices.Delete(q.waiting, i, i+1)
	}
	return i >= 0
}

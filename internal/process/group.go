package process

import (
	"cmp"
	"context"
	"sync"
)

// A Group is a set of things that are closed together, including those that are still starting.
type Group struct {
	life    context.Context
	end     func()
	mu      sync.Mutex // keeps a member from joining while Close begins
	members sync.WaitGroup
}

// NewGroup returns an empty group. closed is its error after Close.
func NewGroup(closed error) *Group {
	life, end := context.WithCancelCause(context.Background())
	return &Group{life: life, end: func() { end(closed) }}
}

// Err is nil until Close.
func (g *Group) Err() error { return context.Cause(g.life) }

// Start adds a member. start gets a context that Close cancels, and returns how to stop the member.
// That runs once, in the background, when release is called or the group is closed.
func (g *Group) Start(ctx context.Context, start func(context.Context) (stop func(), err error)) (release func(), err error) {
	g.mu.Lock()
	if err = g.Err(); err == nil {
		g.members.Add(1)
	}
	if g.mu.Unlock(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(g.life, cancel)()
	stop, err := start(ctx)
	if err != nil {
		g.members.Done()
		return nil, cmp.Or(g.Err(), err)
	}
	life, release := context.WithCancel(g.life)
	context.AfterFunc(life, func() {
		defer g.members.Done()
		stop()
	})
	return release, nil
}

// Close stops all members at once, and waits for them.
func (g *Group) Close() {
	g.mu.Lock()
	g.end()
	g.mu.Unlock()
	g.members.Wait()
}

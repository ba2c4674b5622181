package bench

import (
	"context"
	"fmt"
	"strings"
)

// The names of the scenarios.
const (
	Steps    = "steps"
	Sessions = "sessions"
	Calls    = "calls"
	Hold     = "hold"
	Batch    = "batch"

	MCP            = "mcp"
	MCPSessionless = "mcp-sessionless"
)

// dialers bounds the connections that open at once, to stay within a server's backlog.
const dialers = 64

// A Scenario is a pattern of load.
type Scenario struct {
	Name, Summary string

	unit string // what it counts
	run  func(context.Context, *run)
}

// Scenarios returns all that [Options.Scenario] can name.
func Scenarios() []Scenario {
	return []Scenario{
		{Steps, "step on open sockets, and reset when an episode ends", "steps", runSteps},
		{Sessions, "connect, reset, step and close, over and over", "sessions", runSessions},
		{Calls, "POST the action to /mcp as a tools/call in OpenEnv's dialect", "calls", calling((*poster).useDialect)},
		{Hold, "open a session on each connection, leave them idle, then step each again", "sessions opened", runHold},
		{Batch, "step many sessions with each message, which only gymd serves", "steps", runBatch},
		{MCP, "call the action's tool in standard MCP sessions (" + SessionRevision + ")", "calls", calling((*poster).openSession)},
		{MCPSessionless, "call it in standard MCP with no sessions (" + SessionlessRevision + ")", "calls", calling((*poster).useSessionless)},
	}
}

func scenarioNamed(name string) (Scenario, error) {
	var names []string
	for _, s := range Scenarios() {
		if s.Name == name {
			return s, nil
		}
		names = append(names, s.Name)
	}
	return Scenario{}, fmt.Errorf("unknown scenario %q: use %s", name, strings.Join(names, ", "))
}

func runSteps(ctx context.Context, r *run) {
	sockets := r.newSockets()
	defer r.closeSockets(sockets)
	if !r.prepare(ctx, func(i int) error { return sockets[i].open() }) {
		return
	}
	r.repeat(ctx, func(i int) error {
		if err := r.time(sockets[i].step); err != nil {
			return err
		}
		return sockets[i].resetIfDone()
	})
}

// runBatch counts steps, and times whole batches.
func runBatch(ctx context.Context, r *run) {
	sockets := r.newSockets()
	defer r.closeSockets(sockets)
	batchers := make([]batcher, len(sockets))
	defer r.each(len(batchers), dialers, func(i int) error { return batchers[i].closeMembers() })
	if r.prepare(ctx, func(i int) error { return batchers[i].open(sockets[i], i) }) {
		r.repeat(ctx, func(i int) error { return r.timeMany(batchers[i].advance) })
	}
}

func runSessions(ctx context.Context, r *run) {
	sockets := r.newSockets()
	defer r.closeSockets(sockets)
	r.repeat(ctx, func(i int) error {
		return r.time(func() error {
			if err := sockets[i].openAndStep(); err != nil {
				return err
			}
			return sockets[i].close()
		})
	})
}

// calling measures tool calls, but not what prepares each poster or ends its session.
func calling(prepare func(*poster) error) func(context.Context, *run) {
	return func(ctx context.Context, r *run) {
		posters, err := r.newPosters()
		if !r.check(err) {
			return
		}
		defer r.closePosters(posters)
		if r.prepare(ctx, func(i int) error { return prepare(posters[i]) }) {
			r.repeat(ctx, func(i int) error { return r.time(posters[i].call) })
		}
	}
}

// runHold measures the opening. It finishes measuring while all the sessions are open.
func runHold(ctx context.Context, r *run) {
	ctx, cancel := context.WithTimeout(ctx, r.Duration)
	defer cancel()
	sockets := r.newSockets()
	defer r.closeSockets(sockets)
	r.measure(func() {
		r.each(len(sockets), dialers, func(i int) error {
			if ctx.Err() != nil {
				return fmt.Errorf("the run ended with %d of %d sessions open: give it a longer duration", r.operations.Load(), len(sockets))
			}
			return r.time(sockets[i].openAndStep)
		})
	})
	if <-ctx.Done(); r.err != nil {
		return
	}
	r.each(len(sockets), dialers, func(i int) error {
		if err := sockets[i].resetIfDone(); err != nil {
			return err
		}
		return sockets[i].step()
	})
}

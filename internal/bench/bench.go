// Package bench puts load on a server of OpenEnv's protocol or of MCP, and checks every reply.
//
// It has its own small clients, so that a run measures the server and not package client.
package bench

import (
	"context"
	"errors"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gymd-dev/gymd/internal/wire"
)

// Run loads a server until the duration has passed or ctx ends, whichever is first, and
// waits for the replies that are still due. The first wrong reply ends it with an error.
// No error holds the token.
func Run(ctx context.Context, opts Options) (Report, error) {
	base, scenario, err := opts.resolve()
	if err != nil {
		return Report{}, opts.printable(err)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	r := &run{Options: opts, ws: wire.RouteURL(*base, "/ws"), mcp: wire.RouteURL(*base, "/mcp"), stop: stop}
	scenario.run(ctx, r)
	if r.err != nil {
		return Report{}, opts.printable(r.err)
	}
	return r.report(scenario), nil
}

// A run is the state that the workers of one [Run] share.
type run struct {
	Options
	ws, mcp *url.URL

	stop    context.CancelFunc
	failing sync.Once
	err     error

	operations atomic.Int64
	latencies  histogram
	elapsed    time.Duration
}

// check keeps the first error and stops the run with it. It reports whether err is nil.
func (r *run) check(err error) bool {
	if err != nil {
		r.failing.Do(func() { r.err = err })
		r.stop()
	}
	return err == nil
}

// measure times the part of a scenario that counts, and tells the caller's hooks.
func (r *run) measure(work func()) {
	if r.OnStart != nil {
		r.OnStart()
	}
	start := time.Now()
	work()
	r.elapsed = time.Since(start)
	if r.OnFinish != nil {
		r.OnFinish()
	}
}

// time runs one operation and records its latency.
func (r *run) time(operation func() error) error {
	return r.timeMany(func() (int64, error) { return 1, operation() })
}

// timeMany runs operations that share one latency.
func (r *run) timeMany(operations func() (count int64, err error)) error {
	start := time.Now()
	count, err := operations()
	r.latencies.add(time.Since(start))
	r.operations.Add(count)
	return err
}

// repeat measures one loop for each connection. Each calls operation at least once.
func (r *run) repeat(ctx context.Context, operation func(worker int) error) {
	r.measure(func() {
		ctx, cancel := context.WithTimeout(ctx, r.Duration)
		defer cancel()
		r.each(r.Connections, r.Connections, func(worker int) error {
			for {
				if err := operation(worker); err != nil || ctx.Err() != nil {
					return err
				}
			}
		})
	})
}

// prepare readies each connection, and reports whether all are ready.
func (r *run) prepare(ctx context.Context, ready func(i int) error) bool {
	r.each(r.Connections, dialers, func(i int) error {
		if ctx.Err() != nil {
			return errors.New("stopped before all connections were ready")
		}
		return ready(i)
	})
	return r.err == nil
}

// each calls do for 0 to n-1 on a number of goroutines. A goroutine stops at its first error.
func (r *run) each(n, goroutines int, do func(i int) error) {
	var group sync.WaitGroup
	for first := range min(n, goroutines) {
		group.Go(func() {
			for i := first; i < n; i += goroutines {
				if !r.check(do(i)) {
					return
				}
			}
		})
	}
	group.Wait()
}

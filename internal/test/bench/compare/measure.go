package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gymd-dev/gymd/internal/bench"
)

const (
	warmUp       = 300 * time.Millisecond
	slowEvery    = 3   // a slow contender runs in one round of this many
	slowHeld     = 500 // and holds this many sessions at most
	openingLimit = 2 * time.Minute

	batchSockets, batchSize = 4, 256
)

// A sample is one round on one server.
type sample struct {
	bench.Report
	cost float64 // for each operation: seconds of server CPU or of a fork, or bytes of server memory
}

// samples are each contender's rounds, by its name.
type samples map[string][]sample

// A measure runs the rounds of one row.
type measure func(c *comparison, ctx context.Context, scenario string, all []contender) (samples, error)

// inRounds lets the contenders take turns, so that a noisy minute hits them all.
func inRounds(rounds int, all []contender, take func(contender) (sample, error)) (samples, error) {
	results := samples{}
	for round := range rounds {
		for _, who := range all {
			if who.slow && round%slowEvery != 0 {
				continue
			}
			s, err := take(who)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", who.name, err)
			}
			results[who.name] = append(results[who.name], s)
		}
	}
	return results, nil
}

func (c *comparison) measureCPU(ctx context.Context, scenario string, all []contender) (samples, error) {
	servers := map[string]*process{}
	for _, who := range all {
		p, err := c.start(ctx, who)
		if err != nil {
			return nil, err
		}
		defer p.Stop()
		servers[who.name] = p
		if _, err := p.sample(ctx, p.options(scenario, warmUp), p.cpuSeconds); err != nil {
			return nil, fmt.Errorf("%s: %w", who.name, err)
		}
	}
	return inRounds(c.rounds, all, func(who contender) (sample, error) {
		p := servers[who.name]
		return p.sample(ctx, p.options(scenario, c.duration), p.cpuSeconds)
	})
}

// measureMemory starts a server for each sample, as a used one has freed memory to spend.
func (c *comparison) measureMemory(ctx context.Context, scenario string, all []contender) (samples, error) {
	return inRounds(min(c.rounds, slowEvery), all, func(who contender) (sample, error) { return c.sampleMemory(ctx, scenario, who) })
}

func (c *comparison) sampleMemory(ctx context.Context, scenario string, who contender) (sample, error) {
	p, err := c.start(ctx, who)
	if err != nil {
		return sample{}, err
	}
	defer p.Stop()

	first := p.options(bench.Sessions, time.Nanosecond) // one session loads what all will share
	first.Connections = 1
	if _, err := p.sample(ctx, first, p.residentBytes); err != nil {
		return sample{}, err
	}
	opts := p.options(scenario, openingLimit)
	if opts.Connections = c.held; who.slow {
		opts.Connections = min(c.held, slowHeld)
	}
	return p.sample(ctx, opts, p.residentBytes)
}

// sample loads the server, and divides the rise of a gauge among the operations.
func (p *process) sample(ctx context.Context, opts bench.Options, gauge func() (float64, error)) (sample, error) {
	load, stop := context.WithCancel(ctx)
	defer stop()
	var before, after float64
	var beforeErr, afterErr error
	opts.OnStart = func() { before, beforeErr = gauge() }
	opts.OnFinish = func() {
		after, afterErr = gauge()
		stop() // held sessions need not stay
	}
	report, err := bench.Run(load, opts)
	if err := errors.Join(err, beforeErr, afterErr, ctx.Err()); err != nil {
		return sample{}, fmt.Errorf("%w\n%s", err, p.Stop())
	}
	return sample{report, (after - before) / float64(report.Operations)}, nil
}

package main

import (
	"cmp"
	"context"
	"time"

	"github.com/gymd-dev/gymd/internal/test/bench/rig"

	"github.com/gymd-dev/gymd/internal/bench"
)

// A process is a contender that is running on loopback.
type process struct {
	contender
	*rig.Server
}

// start runs a contender on the server's core.
func (c *comparison) start(ctx context.Context, who contender) (*process, error) {
	server, err := rig.Start(ctx, "", func(port string) []string {
		return append([]string{"taskset", "-c", c.serverCore}, who.command(port)...)
	})
	return &process{who, server}, err
}

func (p *process) cpuSeconds() (float64, error)    { return p.CPUSeconds(), nil }
func (p *process) residentBytes() (float64, error) { return p.Memory("Rss"), nil }

func (p *process) options(scenario string, duration time.Duration) bench.Options {
	opts := bench.Defaults()
	opts.URL, opts.Scenario, opts.Duration = p.URL, cmp.Or(p.always, scenario), duration
	opts.Action = cmp.Or(p.action, opts.Action)
	if opts.Scenario == bench.Batch {
		opts.URL, opts.Action = p.URL+"/catch", `{"action_id":1}`
		opts.Connections, opts.BatchSize = batchSockets, batchSize
	}
	return opts
}

package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/internal/bench"
)

// A row is a scenario, and how to measure and show it.
type row struct {
	scenario string
	title    string
	measure  func(c *comparison, ctx context.Context, scenario string, all []contender) (samples, error)
	cell     func([]sample) string
}

var rows = []row{
	{bench.Steps, "`echo_message` steps, 64 sockets", (*comparison).measureCPU, cpuCell},
	{bench.Sessions, "connect, reset, step, close", (*comparison).measureCPU, cpuCell},
	{bench.Calls, "`tools/call` by POST", (*comparison).measureCPU, cpuCell},
	{bench.Hold, "memory per open session", (*comparison).measureMemory, memoryCell},
}

func scenarioNames() string {
	var names []string
	for _, r := range rows {
		names = append(names, r.scenario)
	}
	return strings.Join(names, ",")
}

func chooseRows(scenarios string) ([]row, error) {
	var chosen []row
	for name := range strings.SplitSeq(scenarios, ",") {
		i := slices.IndexFunc(rows, func(r row) bool { return r.scenario == name })
		if i < 0 {
			return nil, fmt.Errorf("unknown scenario %q: use %s", name, scenarioNames())
		}
		chosen = append(chosen, rows[i])
	}
	return chosen, nil
}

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

// A contest is a table: rows that the same servers run.
type contest struct {
	contenders func(*comparison) []contender // gymd, its baseline, and then any rivals
	rows       []row
}

var contests = []contest{
	{(*comparison).openenvContenders, []row{
		{bench.Steps, "`echo_message` steps, 64 sockets", (*comparison).measureCPU, cpuCell},
		{bench.Sessions, "connect, reset, step, close", (*comparison).measureCPU, cpuCell},
		{bench.Calls, "`tools/call` by POST", (*comparison).measureCPU, cpuCell},
		{bench.Hold, "memory per open session", (*comparison).measureMemory, memoryCell},
	}},
	{(*comparison).mcpContenders, []row{
		{bench.MCP, "`tools/call` in a session, " + bench.SessionRevision, (*comparison).measureCPU, cpuCell},
		{bench.MCPSessionless, "`tools/call` with no session, " + bench.SessionlessRevision, (*comparison).measureCPU, cpuCell},
	}},
}

func scenarioNames() (names []string) {
	for _, c := range contests {
		for _, r := range c.rows {
			names = append(names, r.scenario)
		}
	}
	return names
}

// chooseContests keeps the rows of the scenarios, and the contests that have any.
func chooseContests(scenarios []string) (chosen []contest, err error) {
	known := scenarioNames()
	for _, name := range scenarios {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("unknown scenario %q: use %s", name, strings.Join(known, ","))
		}
	}
	for _, c := range contests {
		c.rows = slices.DeleteFunc(slices.Clone(c.rows), func(r row) bool { return !slices.Contains(scenarios, r.scenario) })
		if len(c.rows) > 0 {
			chosen = append(chosen, c)
		}
	}
	return chosen, nil
}

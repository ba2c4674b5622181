package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/internal/bench"
)

// A row is a scenario, and how to measure and show it.
type row struct {
	name     string // for -scenarios
	scenario string // of package bench, if it loads a server
	title    string
	measure  measure
	cell     func([]sample) string
}

// A contest is a table: rows that the same servers run.
type contest struct {
	contenders func(*comparison) []contender // gymd, its baseline, and then any rivals
	ratio      *ratio                        // nil for a table without one
	rows       []row
}

var contests = []contest{
	{(*comparison).openenvContenders, costRatio, []row{
		{bench.Steps, bench.Steps, "`echo_message` steps, 64 sockets", (*comparison).measureCPU, cpuCell},
		{bench.Sessions, bench.Sessions, "connect, reset, step, close", (*comparison).measureCPU, cpuCell},
		{bench.Calls, bench.Calls, "`tools/call` by POST", (*comparison).measureCPU, cpuCell},
		{bench.Hold, bench.Hold, "memory per open session", (*comparison).measureMemory, memoryCell},
	}},
	{(*comparison).floorContenders, nil, []row{
		{"allocations", bench.Steps, "allocations for an `echo_message` step", (*comparison).countAllocations, countCell},
		{"allocations", bench.Calls, "allocations for a `tools/call` by POST", (*comparison).countAllocations, countCell},
		{"allocations", bench.Batch, "allocations for a batched `catch` step", (*comparison).countAllocations, countCell},
		{"instructions", bench.Steps, "instructions for an `echo_message` step", (*comparison).countInstructions, countCell},
		{"instructions", bench.Calls, "instructions for a `tools/call` by POST", (*comparison).countInstructions, countCell},
		{"instructions", bench.Batch, "instructions for a batched `catch` step", (*comparison).countInstructions, countCell},
	}},
	{(*comparison).mcpContenders, costRatio, []row{
		{bench.MCP, bench.MCP, "`tools/call` in a session, " + bench.SessionRevision, (*comparison).measureCPU, cpuCell},
		{bench.MCPSessionless, bench.MCPSessionless, "`tools/call` with no session, " + bench.SessionlessRevision, (*comparison).measureCPU, cpuCell},
	}},
	{(*comparison).batchContenders, rateRatio, []row{
		{bench.Batch, bench.Batch, "batched `catch` steps; the floor's single messages", (*comparison).measureCPU, cpuCell},
	}},
	{(*comparison).storeContenders, rateRatio, []row{
		{"store", bench.Steps, "`echo_message` steps, 64 sockets", (*comparison).measureCPU, cpuCell},
		{"store-batch", bench.Batch, "batched `catch` steps", (*comparison).measureCPU, cpuCell},
	}},
	{forkContenders, nil, []row{
		{"fork", "", "a fork into 1 copy", measureForks(1), copyCell},
		{"fork-group", "", "a fork into 16 copies", measureForks(16), copyCell},
	}},
}

func scenarioNames() (names []string) {
	for _, c := range contests {
		for _, r := range c.rows {
			names = append(names, r.name)
		}
	}
	return slices.Compact(names)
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
		c.rows = slices.DeleteFunc(slices.Clone(c.rows), func(r row) bool { return !slices.Contains(scenarios, r.name) })
		if len(c.rows) > 0 {
			chosen = append(chosen, c)
		}
	}
	return chosen, nil
}

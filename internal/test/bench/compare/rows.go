package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/internal/bench"
)

// A row is a scenario, and how to measure and show it.
type row struct {
	scenario string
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
		{bench.Steps, "`echo_message` steps, 64 sockets", (*comparison).measureCPU, cpuCell},
		{bench.Sessions, "connect, reset, step, close", (*comparison).measureCPU, cpuCell},
		{bench.Calls, "`tools/call` by POST", (*comparison).measureCPU, cpuCell},
		{bench.Hold, "memory per open session", (*comparison).measureMemory, memoryCell},
	}},
	{(*comparison).floorContenders, nil, []row{
		{"allocations", "allocations for an `echo_message` step", countAllocations(bench.Steps), countCell},
		{"allocations", "allocations for a `tools/call` by POST", countAllocations(bench.Calls), countCell},
		{"allocations", "allocations for a batched `catch` step", countAllocations(bench.Batch), countCell},
		{"instructions", "instructions for an `echo_message` step", countInstructions(bench.Steps), countCell},
		{"instructions", "instructions for a `tools/call` by POST", countInstructions(bench.Calls), countCell},
		{"instructions", "instructions for a batched `catch` step", countInstructions(bench.Batch), countCell},
	}},
	{(*comparison).mcpContenders, costRatio, []row{
		{bench.MCP, "`tools/call` in a session, " + bench.SessionRevision, (*comparison).measureCPU, cpuCell},
		{bench.MCPSessionless, "`tools/call` with no session, " + bench.SessionlessRevision, (*comparison).measureCPU, cpuCell},
	}},
	{(*comparison).batchContenders, rateRatio, []row{
		{bench.Batch, "batched `catch` steps; the floor's single messages", (*comparison).measureCPU, cpuCell},
	}},
	{(*comparison).storeContenders, rateRatio, []row{
		{"store", "`echo_message` steps, 64 sockets", measureCPUOf(bench.Steps), cpuCell},
		{"store-batch", "batched `catch` steps", measureCPUOf(bench.Batch), cpuCell},
	}},
	{forkContenders, nil, []row{
		{"fork", "a fork into 1 copy", measureForks(1), copyCell},
		{"fork-group", "a fork into 16 copies", measureForks(16), copyCell},
	}},
}

func scenarioNames() (names []string) {
	for _, c := range contests {
		for _, r := range c.rows {
			names = append(names, r.scenario)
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
		c.rows = slices.DeleteFunc(slices.Clone(c.rows), func(r row) bool { return !slices.Contains(scenarios, r.scenario) })
		if len(c.rows) > 0 {
			chosen = append(chosen, c)
		}
	}
	return chosen, nil
}

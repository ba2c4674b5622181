// Command sandbox measures both tiers of the Python sandbox, beside a cold start of the same
// interpreter under bubblewrap, and prints a Markdown table. It needs Linux.
package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gymd-dev/gymd/internal/test/bench/rig"

	"github.com/gymd-dev/gymd/envcore/sandbox"
)

// timeLimit is the deadline whose overshoot is measured.
const timeLimit = 500 * time.Millisecond

func main() { rig.Main(run) }

func run(context.Context) error {
	columns := [][]string{{
		"", "a new episode's first result", "the same under bubblewrap, cold", "new episodes, on all cores",
		"a tool call from Python", "memory (PSS) per idle episode, 1,000 open", "a kill, after the deadline (worst of 10)",
	}}
	for _, tier := range []sandbox.Tier{sandbox.Namespaces, sandbox.Landlock} {
		cells, err := measure(tier)
		if err != nil {
			return fmt.Errorf("%s: %w", tier, err)
		}
		columns = append(columns, append([]string{string(tier)}, cells...))
	}
	fmt.Print(rig.Columns(columns...))
	return nil
}

func measure(tier sandbox.Tier) ([]string, error) {
	box, err := sandbox.New(sandbox.Config{Tier: tier, Timeout: timeLimit})
	if err != nil {
		return nil, err
	}
	defer box.Close()
	warm, cold, startErr := startTimes(box)
	rate, rateErr := episodeRate(box)
	call, callErr := toolCallTime(box)
	late, killErr := killDelay(box)
	memory, memoryErr := idleMemory(box) // last, as ending its episodes keeps the cores busy
	baseline := "needs bwrap in PATH"
	if cold > 0 {
		baseline = fmt.Sprintf("%.1f ms, **%.1f×** as long", milliseconds(cold), cold.Seconds()/warm.Seconds())
	}
	return []string{
		fmt.Sprintf("%.2f ms", milliseconds(warm)), baseline, fmt.Sprintf("%.0f/s", rate), fmt.Sprintf("%.0f µs", 1000*milliseconds(call)),
		fmt.Sprintf("%.2f MB", memory/1e6), fmt.Sprintf("%.1f ms", milliseconds(late)),
	}, errors.Join(startErr, rateErr, callErr, memoryErr, killErr)
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

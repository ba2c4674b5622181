// Command scale measures how the server's CPU time for a step grows with the number of
// sessions and with the length of an episode. It prints a Markdown table, and exits with
// status 1 if a ratio is above the target.
//
//	go run ./internal/test/bench/scale
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"

	"github.com/gymd-dev/gymd/internal/test/bench/rig"
)

const target = 1.5

// A load is some sessions that each play whole episodes.
type load struct {
	sessions, episodeSteps int
	resumable              bool // it asks for its session, so its trajectory is kept, and numbers its requests
	store, rubric          bool
}

// A contest is one row: two loads that differ in one size.
type contest struct {
	name         string
	small, large load
}

func contests(sessions, episodeSteps int) []contest {
	longer := func(name string, l load) contest {
		l.sessions, l.episodeSteps = workers, episodeSteps
		c := contest{fmt.Sprintf("%d and %d steps%s", episodeSteps, 10*episodeSteps, name), l, l}
		c.large.episodeSteps *= 10
		return c
	}
	const brief = 10 // steps, so that a round of many sessions is short
	return []contest{
		{fmt.Sprintf("%d and %d sessions", sessions, 10*sessions), load{sessions: sessions, episodeSteps: brief}, load{sessions: 10 * sessions, episodeSteps: brief}},
		longer("", load{}),
		longer(", trajectory kept", load{resumable: true}),
		longer(", `--store`", load{resumable: true, store: true}),
		longer(", rubric", load{rubric: true}),
	}
}

func main() {
	if len(os.Args) > 1 && os.Args[1] == serveArgument {
		serve(os.Args[2:])
		return
	}
	rounds := flag.Int("rounds", 5, "rounds for each load; the table has the median")
	sessions := flag.Int("sessions", 1000, "the smaller number of sessions; the larger is ten times that")
	steps := flag.Int("steps", 100, "the shorter episode; the longer is ten times that")
	rig.Main(func(ctx context.Context) error { return run(ctx, *rounds, *sessions, *steps) })
}

func run(ctx context.Context, rounds, sessions, steps int) error {
	if min(rounds, sessions, steps) < 1 {
		return errors.New("-rounds, -sessions and -steps must be at least 1")
	}
	var missed []error
	fmt.Println("| Server CPU for a step, at | The smaller | The larger | Ratio |\n| --- | --- | --- | --- |")
	for _, c := range contests(sessions, steps) {
		small, large, err := c.measure(ctx, rounds)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		fmt.Printf("| %s | %.1f µs | %.1f µs | **%.2f×** |\n", c.name, small*1e6, large*1e6, large/small)
		if large > target*small {
			missed = append(missed, fmt.Errorf("%s: above the target of %v×", c.name, target))
		}
	}
	fmt.Printf("\nMedians of %d rounds, with %d requests in flight. %d cores, %s.\n", rounds, workers, runtime.NumCPU(), runtime.Version())
	return errors.Join(missed...)
}

// measure returns seconds for each step. The loads take turns, so that a noisy minute hits
// both, and take the same number of steps in each.
func (c contest) measure(ctx context.Context, rounds int) (small, large float64, err error) {
	var players [2]*player
	for i, l := range []load{c.small, c.large} {
		if players[i], err = startPlayer(ctx, l); err != nil {
			return 0, 0, err
		}
		defer players[i].stop()
	}
	var costs [2][]float64
	for range rounds {
		for i, p := range players {
			cost, err := p.costOfAStep(ctx, c.large.sessions*c.large.episodeSteps/(p.sessions*p.episodeSteps))
			if err != nil {
				return 0, 0, err
			}
			costs[i] = append(costs[i], cost)
		}
	}
	return rig.Median(costs[0]), rig.Median(costs[1]), nil
}

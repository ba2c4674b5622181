package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gymd-dev/gymd/internal/bench"
)

// These figures, unlike times, are much the same on any machine.

const allocationsMetric = "go_memstats_mallocs_total"

func (c *comparison) countAllocations(ctx context.Context, scenario string, all []contender) (samples, error) {
	return inRounds(1, all, func(who contender) (sample, error) {
		p, err := c.start(ctx, who)
		if err != nil {
			return sample{}, err
		}
		defer p.Stop()
		return p.sample(ctx, p.options(scenario, c.duration), p.allocations)
	})
}

func (p *process) allocations() (float64, error) {
	response, err := http.Get(p.URL + "/metrics")
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err
	}
	return numberAfter(`(?m)^`+allocationsMetric, metrics)
}

// countInstructions runs a server under valgrind, for a short load and a long one. The difference leaves out its start.
// It counts user space only, the garbage collector included.
func (c *comparison) countInstructions(ctx context.Context, scenario string, all []contender) (samples, error) {
	if _, err := exec.LookPath("valgrind"); err != nil {
		log.Print("leaving instructions out: ", err)
		return samples{}, nil
	}
	return inRounds(1, all, func(who contender) (sample, error) {
		plain := who.command
		who.command = func(port string) []string {
			return append([]string{"env", "GODEBUG=asyncpreemptoff=1", "valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"}, plain(port)...)
		}
		var instructions, operations float64
		for _, duration := range []time.Duration{c.duration, 8 * c.duration} {
			p, err := c.start(ctx, who)
			if err != nil {
				return sample{}, err
			}
			report, loadErr := bench.Run(ctx, p.options(scenario, duration))
			total, err := numberAfter(`I +refs:`, p.Stop())
			if err := cmp.Or(loadErr, err); err != nil {
				return sample{}, err
			}
			instructions, operations = total-instructions, float64(report.Operations)-operations
		}
		return sample{cost: instructions / operations}, nil
	})
}

func numberAfter(pattern string, text []byte) (float64, error) {
	match := regexp.MustCompile(pattern + ` +(\S+)`).FindSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("found no %s in: %.2000s", pattern, text)
	}
	return strconv.ParseFloat(strings.ReplaceAll(string(match[1]), ",", ""), 64)
}

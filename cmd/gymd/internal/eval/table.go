package eval

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/gymd-dev/gymd/cmd/gymd/internal/agent"
	"github.com/gymd-dev/gymd/internal/cmdline/terminal"
)

const maxTableRows = 10 // of end reasons, and of faults

// String returns the report as tables for a terminal.
func (r *Report) String() string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(cells ...any) {
		texts := make([]string, len(cells))
		for i, cell := range cells {
			texts[i] = terminal.Line(fmt.Sprint(cell))
		}
		_, _ = fmt.Fprintln(w, strings.Join(texts, "\t")) // a Builder never fails
	}
	section := func(heading ...any) {
		row()
		row(heading...)
	}
	row(r.title())
	row(r.counts())
	if r.Reward != nil {
		section("", "mean", "95% interval", "tasks")
		row(r.Reward.cells("reward")...)
		for _, pass := range r.Pass {
			row(pass.cells(fmt.Sprintf("pass@%d", pass.K))...)
		}
		row(fmt.Sprintf("An episode passes with a reward of %g or more.", r.PassThreshold))
	}
	if len(r.Parts) > 0 {
		section("reward part", "mean")
		for _, name := range slices.Sorted(maps.Keys(r.Parts)) {
			row(name, figure(r.Parts[name]))
		}
	}
	if len(r.Ends) > 0 {
		section("end reason", "ended by", "episodes", "mean reward")
		for _, end := range r.Ends[:min(len(r.Ends), maxTableRows)] {
			row(end.Reason, strings.ReplaceAll(end.By, leftOpen, "left open"), end.Episodes, figure(end.MeanReward))
		}
	}
	if len(r.Faults) > 0 {
		section("fault of", "episodes", "message")
		for _, f := range r.Faults[:min(len(r.Faults), maxTableRows)] {
			row(f.Source, f.Episodes, fmt.Sprintf("%.400s", f.Message))
		}
	}
	if max(len(r.Ends), len(r.Faults)) > maxTableRows {
		row(fmt.Sprintf("Only the %d commonest are shown. --json has all.", maxTableRows))
	}
	if r.Settings.Sampling != nil && r.Reward != nil {
		section(r.tokens())
	}
	for i, warning := range r.Warnings {
		if i == 0 {
			row()
		}
		row("Warning: " + warning)
	}
	_ = w.Flush()
	return strings.TrimSuffix(text.String(), "\n")
}

func (r *Report) title() string {
	s := r.Settings
	policy, tasks := "the random policy", "seeds"
	if s.Sampling != nil {
		policy = s.Model
	}
	if s.Split != "" {
		tasks = "tasks of " + s.Split
	}
	return fmt.Sprintf("%s on %s: %d %s, %d of each", policy, s.Environment, s.Tasks, tasks, s.Samples)
}

func (r *Report) counts() string {
	c := r.Episodes
	text := fmt.Sprintf("episodes: %d scored, %d with a fault", c.Scored, c.Faults)
	if c.NotRun > 0 {
		text += fmt.Sprintf(", %d not run (%s)", c.NotRun, r.Stopped)
	}
	if c.Resumed > 0 {
		text += fmt.Sprintf("; %d from an earlier run", c.Resumed)
	}
	if c.Retried > 0 {
		text += fmt.Sprintf("; %d scored after a fault", c.Retried)
	}
	return text
}

func (r *Report) tokens() string {
	text := "tokens: " + r.Tokens.String()
	if r.WastedTokens != (agent.Usage{}) {
		text += "; lost to faults: " + r.WastedTokens.String()
	}
	return text
}

func (e Estimate) cells(name string) []any {
	interval := "unknown"
	if e.Interval != nil {
		interval = figure(e.Interval[0]) + " to " + figure(e.Interval[1])
	}
	return []any{name, figure(e.Mean), interval, e.Tasks}
}

// figure has three decimals, or more where those would show only zeros.
func figure(value float64) string {
	if size := max(value, -value); size > 1e-12 && size < 0.0005 {
		return fmt.Sprintf("%.2g", value)
	} else if size <= 1e-12 {
		return "0.000"
	}
	return fmt.Sprintf("%.3f", value)
}

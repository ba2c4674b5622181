// Package episodes lists, sums up, shows, exports and replays the episodes of a store.
package episodes

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/gymd-dev/gymd/internal/cmdline/terminal"
	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/internal/store"
)

// List writes a line for each episode, oldest first if the order is empty. The columns have fixed widths, so that it can then stream.
func List(ctx context.Context, w io.Writer, r *store.Reader, filter store.Filter, order Order) error {
	const row = "%-8v %-12s %-20s %6v %10s  %-10s %s"
	out := bufio.NewWriter(w)
	_ = printLine(out, row, "ID", "ENV", "STARTED", "STEPS", "REWARD", "STATUS", "EPISODE_ID") // Flush reports it
	line := func(e store.Episode) error {
		if e.ImplicitReset {
			e.EpisodeID += " (no reset)"
		}
		return printLine(out, row, e.ID, e.Env, e.Started.UTC().Format(time.RFC3339), e.Steps, rewardText(e.TotalReward), e.Status, e.EpisodeID)
	}
	if order == "" {
		return cmp.Or(r.Each(ctx, filter, line), out.Flush())
	}
	var all []store.Episode
	err := r.Each(ctx, filter, func(e store.Episode) error {
		all = append(all, e)
		return nil
	})
	if err != nil {
		return err
	}
	sortBy(all, order, func(e store.Episode, key string) *float64 { return episodeKey(key, e.ID, e.Steps, e.TotalReward) })
	for _, e := range all {
		_ = line(e) // Flush reports it
	}
	return out.Flush()
}

// ListGroups writes a line for each group, and then their counts.
func ListGroups(w io.Writer, table GroupTable) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		for i, cell := range cells {
			cells[i] = terminal.Line(cell)
		}
		_, _ = fmt.Fprintln(out, strings.Join(cells, "\t")) // Flush reports it
	}
	figure := func(value *float64) string {
		if value == nil {
			return "-"
		} else if math.Abs(*value) >= 1000 {
			return strconv.FormatFloat(*value, 'f', 0, 64)
		}
		return strconv.FormatFloat(*value, 'g', 4, 64)
	}
	row("ID", "ENV", "ROLLOUTS", "MEAN", "SPREAD", "MIN", "MAX", "FAULTS", "UNFINISHED", "MARK", "TASK")
	for _, g := range table.Groups {
		row(strconv.FormatInt(g.ID, 10), g.Env, strconv.Itoa(g.Episodes), figure(g.Mean), figure(g.Spread), figure(g.Min), figure(g.Max),
			strconv.Itoa(g.Faults), strconv.Itoa(g.Unfinished), cmp.Or(string(g.Mark), "-"), clip(g.Title, 60))
	}
	if err := out.Flush(); err != nil {
		return err
	}
	_, err := fmt.Fprintf(w, "groups %d: mixed %d, all_pass %d, all_fail %d, all_equal %d; with faults %d\n",
		table.Total, table.Marks[Mixed], table.Marks[AllPass], table.Marks[AllFail], table.Marks[AllEqual], table.Marks[HasFaults])
	return err
}

// Show writes one episode in full.
func Show(ctx context.Context, w io.Writer, r *store.Reader, id int64) error {
	out, found := bufio.NewWriter(w), false
	if id < 1 {
		return errors.New("an episode's ID is 1 or more")
	}
	field := func(name, value string) {
		if value != "" {
			_ = printLine(out, "  %-12s %s", name, value) // Flush reports it
		}
	}
	err := r.EachWithEntries(ctx, store.Filter{ID: id}, func(e store.Episode, entries []journal.Entry) error {
		found = true
		_ = printLine(out, "episode %d", e.ID)
		field("episode_id", e.EpisodeID)
		field("env", fmt.Sprintf("%s, version %q, in %s mode", e.Env, e.Version, e.Mode))
		if e.Parent != 0 {
			field("fork of", strconv.FormatInt(e.Parent, 10))
		}
		field("started", e.Started.UTC().Format(time.RFC3339))
		if e.ImplicitReset {
			field("reset", "none: the server chose the seed and the task")
		}
		field("status", string(e.Status))
		field("end reason", e.EndReason)
		field("total reward", rewardText(e.TotalReward))
		for _, entry := range entries {
			raw := rawEntryOf(entry)
			_ = printLine(out, "%d %s (%v)", entry.StepCount, entry.Kind, entry.Took)
			field("seed", raw.Seed)
			field("task", raw.Task)
			field("request", raw.Request)
			field("observation", raw.Observation)
			field("error", raw.Error)
			field("metadata", raw.Metadata)
			if entry.Reward != nil {
				field("reward", rewardText(entry.Reward))
			}
		}
		return nil
	})
	if err == nil && !found {
		return fmt.Errorf("there is no episode %d", id)
	}
	return cmp.Or(err, out.Flush())
}

func rewardText(reward *float64) string {
	if reward == nil {
		return "null"
	}
	return strconv.FormatFloat(*reward, 'g', 6, 64)
}

func printLine(w io.Writer, format string, args ...any) error {
	_, err := fmt.Fprintln(w, terminal.Line(fmt.Sprintf(format, args...)))
	return err
}

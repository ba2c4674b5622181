// Package episodes lists, shows, exports and replays the episodes of a store.
package episodes

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/gymd-dev/gymd/internal/cmdline/terminal"
	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/internal/store"
)

// List writes a line for each episode. The columns have fixed widths, so that it can stream.
func List(ctx context.Context, w io.Writer, r *store.Reader, filter store.Filter) error {
	const row = "%-8v %-12s %-20s %6v %10s  %-10s %s"
	out := bufio.NewWriter(w)
	_ = printLine(out, row, "ID", "ENV", "STARTED", "STEPS", "REWARD", "STATUS", "EPISODE_ID") // Flush reports it
	err := r.Each(ctx, filter, func(e store.Episode) error {
		if e.ImplicitReset {
			e.EpisodeID += " (no reset)"
		}
		return printLine(out, row, e.ID, e.Env, e.Started.UTC().Format(time.RFC3339), e.Steps, rewardText(e.TotalReward), e.Status, e.EpisodeID)
	})
	return cmp.Or(err, out.Flush())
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

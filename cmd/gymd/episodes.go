package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gymd-dev/gymd/internal/store"
	"github.com/gymd-dev/gymd/internal/store/episodes"
)

func episodesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "episodes",
		Short: "List, group, show, export, prune and check the episodes of a store",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(listEpisodesCommand(), listTasksCommand(), showEpisodeCommand(), exportCommand(), pruneCommand(), checkStoreCommand())
	return cmd
}

func listEpisodesCommand() *cobra.Command {
	var filter store.Filter
	cmd := &cobra.Command{Use: "list", Short: "List episodes, oldest first", Args: cobra.NoArgs}
	addFilterFlags(cmd, &filter)
	var order episodes.Order
	addChoiceFlag(cmd, &order, "sort", "sort by this `key`, rising, or falling with a minus", episodes.EpisodeOrders)
	return withReader(cmd, func(r *store.Reader, _ []string) error {
		return episodes.List(cmd.Context(), cmd.OutOrStdout(), r, filter, order)
	})
}

func listTasksCommand() *cobra.Command {
	var q episodes.GroupQuery
	cmd := &cobra.Command{
		Use:   "tasks",
		Short: "Group episodes by task or seed, with each group's mean and spread",
		Long: `Group episodes by their task, or else by their seed and reset options. ID is a group's first episode.
The mean and the spread, a sample standard deviation, are of its finished episodes.

A group whose totals differ is marked mixed. One whose totals are all the same gives no
advantage to learn from: it is all_pass at 1 or more, all_fail at 0 or less, and otherwise
all_equal. That takes two finished episodes, and no unfinished one but the parent of a fork.`,
		Example: "  gymd episodes tasks --store episodes.db --env math --last 4096 --mark all_fail",
		Args:    cobra.NoArgs,
	}
	cmd.Flags().Func("env", envFilterHelp, textSetter(&q.Env))
	cmd.Flags().Func("last", "group only the latest `number` of episodes", func(text string) (err error) {
		if q.Stretch.Last, err = strconv.Atoi(text); err != nil || q.Stretch.Last < 1 {
			return errors.New("use a whole number above 0")
		}
		return nil
	})
	addChoiceFlag(cmd, &q.Mark, "mark", "only groups with this `mark`", episodes.Marks)
	addChoiceFlag(cmd, &q.Order, "sort", "sort by this `key`, rising, or falling with a minus", episodes.GroupOrders)
	return withReader(cmd, func(r *store.Reader, _ []string) error {
		table, err := episodes.Groups(cmd.Context(), r, q)
		if err != nil {
			return err
		}
		return episodes.ListGroups(cmd.OutOrStdout(), table)
	})
}

// addChoiceFlag adds a flag that takes one of choices, which its help and the shell's completion list.
func addChoiceFlag[T ~string](cmd *cobra.Command, value *T, name, usage string, choices []T) {
	var names []string
	for _, choice := range choices {
		names = append(names, string(choice))
	}
	list := strings.Join(names, ", ")
	cmd.Flags().Func(name, usage+": "+list, func(text string) error {
		if *value = T(text); !slices.Contains(names, text) {
			return errors.New("use one of " + list)
		}
		return nil
	})
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)) // the flag is there, and new
}

func showEpisodeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show ID", Short: "Show each step of an episode", Args: oneArg}
	return withReader(cmd, func(r *store.Reader, args []string) error {
		id, err := parseEpisodeID(args[0])
		if err != nil {
			return err
		}
		return episodes.Show(cmd.Context(), cmd.OutOrStdout(), r, id)
	})
}

func exportCommand() *cobra.Command {
	var filter store.Filter
	cmd := &cobra.Command{
		Use:     "export",
		Short:   "Write episodes to standard output as JSONL",
		Example: "  gymd episodes export --store episodes.db --format chat --status finished --min-reward 1 > good.jsonl",
		Args:    cobra.NoArgs,
	}
	format := cmd.Flags().String("format", string(episodes.Raw), "`form`: raw, or chat for messages with tool calls")
	addFilterFlags(cmd, &filter)
	return withReader(cmd, func(r *store.Reader, _ []string) error {
		return episodes.Export(cmd.Context(), cmd.OutOrStdout(), r, filter, episodes.Format(*format))
	})
}

func pruneCommand() *cobra.Command {
	var opts store.PruneOptions
	cmd := &cobra.Command{
		Use:     "prune",
		Short:   "Delete the episodes that pass a filter, except those that a session needs",
		Example: "  gymd episodes prune --store episodes.db --older-than 720h --dry-run",
		Args:    cobra.NoArgs,
	}
	addFilterFlags(cmd, &opts.Filter)
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "count, and delete nothing")
	staleAfter := cmd.Flags().Duration("stale-after", 7*24*time.Hour, "give up sessions that a stopped server left, once unused for this long")
	return withStore(cmd, func(path string, _ []string) error {
		if opts.Filter == (store.Filter{}) {
			return errors.New("say what to prune, with --older-than, --env, --status, --end-reason, --min-reward, --max-reward or --id")
		} else if *staleAfter < 0 {
			return errors.New("--stale-after must not be negative")
		}
		opts.StaleBefore = time.Now().Add(-*staleAfter)
		pruned, err := store.Prune(cmd.Context(), path, opts)
		if err != nil && pruned == (store.Pruned{}) {
			return err
		}
		verb := "deleted"
		if opts.DryRun {
			verb = "would delete"
		}
		_, failed := fmt.Fprintf(cmd.OutOrStdout(), "%s: episodes %d, stale sessions %d\nin use, so kept: episodes %d\n", verb, pruned.Episodes, pruned.Sessions, pruned.InUse)
		return cmp.Or(err, failed)
	})
}

func checkStoreCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "check", Short: "Read the whole store, and report damage", Args: cobra.NoArgs}
	return withReader(cmd, func(r *store.Reader, _ []string) error {
		if err := r.Check(cmd.Context()); err != nil {
			return fmt.Errorf("checking the store: %w", err)
		}
		_, err := fmt.Fprintln(cmd.OutOrStdout(), "the store is sound")
		return err
	})
}

// withStore gives cmd the flag --store, and run as its work.
func withStore(cmd *cobra.Command, run func(path string, args []string) error) *cobra.Command {
	path := cmd.Flags().String("store", os.Getenv("GYMD_STORE"), "the store's `file`; also GYMD_STORE")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if *path == "" {
			return errors.New("name the store with --store FILE")
		}
		return run(*path, args)
	}
	return cmd
}

func withReader(cmd *cobra.Command, run func(r *store.Reader, args []string) error) *cobra.Command {
	return withStore(cmd, func(path string, args []string) error {
		r, err := store.OpenReader(path)
		if err != nil {
			return err
		}
		return errors.Join(run(r, args), r.Close())
	})
}

// addFilterFlags refuses empty values, as from an unset shell variable, which would widen a prune.
func addFilterFlags(cmd *cobra.Command, filter *store.Filter) {
	flags := cmd.Flags()
	flags.Func("id", "only the episode with this `number`", func(text string) (err error) {
		filter.ID, err = parseEpisodeID(text)
		return err
	})
	flags.Func("env", envFilterHelp, textSetter(&filter.Env))
	flags.Func("end-reason", "only episodes that ended with exactly this `reason`", textSetter(&filter.EndReason))
	flags.Func("end-reason-contains", "only episodes whose end reason has this `text` in it, in any letter case", textSetter(&filter.EndReasonContains))
	addChoiceFlag(cmd, &filter.Status, "status", "only episodes with this `status`", []store.Status{store.Finished, store.Unfinished, store.Faulted})
	flags.Func("min-reward", "only episodes with no fault and a total of at least this `number`", rewardSetter(&filter.MinReward))
	flags.Func("max-reward", "only episodes with no fault and a total of at most this `number`", rewardSetter(&filter.MaxReward))
	flags.Func("older-than", "only episodes whose last step was more than this `duration` ago", func(text string) error {
		age, err := time.ParseDuration(text)
		if err != nil || age < 0 {
			return errors.New("use a time such as 90m or 720h")
		}
		filter.Before = time.Now().Add(-age)
		return nil
	})
}

const envFilterHelp = "only episodes of the environment with this `name`"

func textSetter(value *string) func(string) error {
	return func(text string) error {
		if *value = text; strings.TrimSpace(text) == "" {
			return errors.New("it is empty")
		}
		return nil
	}
}

func rewardSetter(bound **float64) func(string) error {
	return func(text string) error {
		value, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(value) {
			return errors.New("use a number")
		}
		*bound = &value
		return nil
	}
}

func parseEpisodeID(text string) (int64, error) {
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil || id < 1 {
		return 0, fmt.Errorf("%q is not a number from the ID column of gymd episodes list", text)
	}
	return id, nil
}

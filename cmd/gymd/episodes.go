package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/gymd-dev/gymd/internal/store"
	"github.com/gymd-dev/gymd/internal/store/episodes"
)

func episodesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "episodes",
		Short: "List, show, export, prune and check the episodes of a store",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(listEpisodesCommand(), showEpisodeCommand(), exportCommand(), pruneCommand(), checkStoreCommand())
	return cmd
}

func listEpisodesCommand() *cobra.Command {
	var filter store.Filter
	cmd := &cobra.Command{Use: "list", Short: "List episodes, oldest first", Args: cobra.NoArgs}
	addFilterFlags(cmd, &filter)
	return withReader(cmd, func(r *store.Reader, _ []string) error {
		return episodes.List(cmd.Context(), cmd.OutOrStdout(), r, filter)
	})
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
			return errors.New("say what to prune, with --older-than, --env, --status, --min-reward, --max-reward or --id")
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
	flags.Func("env", "only episodes of the environment with this `name`", func(text string) error {
		if filter.Env = text; text == "" {
			return errors.New("it is empty")
		}
		return nil
	})
	flags.Func("status", "only episodes with this `status`: finished, unfinished or fault", func(text string) error {
		if filter.Status = store.Status(text); !slices.Contains(fixedChoices["status"], text) {
			return errors.New("use finished, unfinished or fault")
		}
		return nil
	})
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

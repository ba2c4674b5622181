package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envs"
	"github.com/gymd-dev/gymd/internal/cmdline/interrupt"
	"github.com/gymd-dev/gymd/internal/cmdline/sandboxflags"
	"github.com/gymd-dev/gymd/internal/load/envfile"
	"github.com/gymd-dev/gymd/internal/load/taskfile"
	"github.com/gymd-dev/gymd/internal/store"
	"github.com/gymd-dev/gymd/internal/store/episodes"
)

func replayCommand() *cobra.Command {
	var opts episodes.ReplayOptions
	var tasks taskfile.Flags
	files := envfile.Options{AskOnTerminal: true, Python: &opts.Sandbox.Python}
	cmd := &cobra.Command{
		Use:   "replay [ENV|FILE.yaml]...",
		Short: "Run stored episodes on this gymd, and report what differs",
		Long: `Run stored episodes on this gymd's environments and rubrics, and report the first step
of each whose observation, reward or done differs. Episodes with a fault are skipped.
With arguments, only the episodes of those environments are run. A file's servers are
really called again.

` + envfile.PythonHelp + `

Each episode runs with its stored task. With --tasks it gets the task in those files that has
the same prompt, which shows the rewards that a corrected answer or test would change.

The exit status is 0 if none differs, 1 if any does, and 2 if the replay could not run.`,
		Args: cobra.ArbitraryArgs,
	}
	addFilterFlags(cmd, &opts.Filter)
	flags := cmd.Flags()
	addDurationFlag(flags, &opts.StepTimeout, "step-timeout", envcore.DefaultStepTimeout, "deadline of each step")
	sandboxflags.Register(flags, &opts.Sandbox)
	files.Register(flags)
	tasks.Register(flags, envs.All()...)
	return withReader(reportsFindings(cmd), func(r *store.Reader, args []string) (err error) {
		ctx, stop := interrupt.Context(cmd.Context())
		defer stop()
		files.Logger = logs(cmd, slog.LevelInfo)
		opts.Logger = files.Logger
		opened, err := envfile.OpenAll(ctx, args, envs.All(), files)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, opened.Close()) }()
		kinds := opened.Kinds()
		if len(args) == 0 {
			if kinds, err = bundledIn(ctx, r, opts.Filter); err != nil {
				return err
			}
		}
		if opts.Kinds, err = tasks.Apply(ctx, kinds, files.Logger); err != nil {
			return err
		} else if tasks.Given() {
			opts.NewTasks = opts.Kinds[slices.IndexFunc(opts.Kinds, func(k *envcore.Kind) bool { return k.Spec().Tasks != nil })]
		}
		tally, err := episodes.Replay(ctx, cmd.OutOrStdout(), r, opts)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintln(cmd.OutOrStdout(), tally); err != nil {
			return err
		}
		if tasks.Given() && tally.Retasked == 0 {
			return errors.New("no episode has the prompt of a task of --tasks: give the task flags that the server had")
		} else if tally.Different > 0 {
			cmd.SilenceErrors = true // the report has said it
			return errFindings
		} else if tally.Same == 0 {
			return errors.New("there was no episode to replay")
		}
		return nil
	})
}

// bundledIn returns the bundled environments that have episodes to replay, so that --tasks is for one of those.
func bundledIn(ctx context.Context, r *store.Reader, filter store.Filter) ([]*envcore.Kind, error) {
	stored := map[string]bool{}
	err := r.Each(ctx, filter, func(e store.Episode) error {
		stored[e.Env] = true
		return nil
	})
	return slices.DeleteFunc(slices.Clone(envs.All()), func(k *envcore.Kind) bool { return !stored[k.Name()] }), err
}

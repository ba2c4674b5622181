package main

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envs"
	"github.com/gymd-dev/gymd/internal/envfile"
	"github.com/gymd-dev/gymd/internal/episodes"
	"github.com/gymd-dev/gymd/internal/interrupt"
	"github.com/gymd-dev/gymd/internal/sandboxflags"
	"github.com/gymd-dev/gymd/internal/store"
)

func replayCommand() *cobra.Command {
	var opts episodes.ReplayOptions
	files := envfile.Options{AskOnTerminal: true}
	cmd := &cobra.Command{
		Use:   "replay [ENV|FILE.yaml]...",
		Short: "Run stored episodes on this gymd, and report what differs",
		Long: `Run stored episodes on this gymd's environments and rubrics, and report the first step
of each whose observation, reward or done differs. Episodes with a fault are skipped.
With arguments, only the episodes of those environments are run. A file's servers are
really called again.

The exit status is 0 if none differs, 1 if any does, and 2 if the replay could not run.`,
		Args: cobra.ArbitraryArgs,
	}
	addFilterFlags(cmd, &opts.Filter)
	flags := cmd.Flags()
	addDurationFlag(flags, &opts.StepTimeout, "step-timeout", envcore.DefaultStepTimeout, "deadline of each step")
	sandboxflags.Register(flags, &opts.Sandbox)
	files.Register(flags)
	return withReader(reportsFindings(cmd), func(r *store.Reader, args []string) (err error) {
		ctx, stop := interrupt.Context(cmd.Context())
		defer stop()
		files.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
		opened, err := envfile.OpenAll(ctx, args, envs.All(), files)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, opened.Close()) }()
		if opts.Kinds = opened.Kinds(); len(args) == 0 {
			opts.Kinds = envs.All()
		}
		tally, err := episodes.Replay(ctx, cmd.OutOrStdout(), r, opts)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintln(cmd.OutOrStdout(), tally); err != nil {
			return err
		}
		if tally.Different > 0 {
			cmd.SilenceErrors = true // the report has said it
			return errFindings
		} else if tally.Same == 0 {
			return errors.New("there was no episode to replay")
		}
		return nil
	})
}

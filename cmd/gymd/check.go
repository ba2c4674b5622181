package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/gymd-dev/gymd/internal/check"
	"github.com/gymd-dev/gymd/internal/check/remote"
	"github.com/gymd-dev/gymd/internal/envfile"
	"github.com/gymd-dev/gymd/internal/interrupt"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/units"
)

func checkCommand() *cobra.Command {
	var opts check.Options
	files := envfile.Options{AskOnTerminal: true}
	var token string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "check ENV|FILE.yaml|URL",
		Short: "Check that an environment is safe to train on",
		Long: `Check that an environment is safe to train on.

ENV is a bundled environment, and FILE.yaml an environment file. URL is the base URL of
any server of OpenEnv's protocol in simulation mode.

The checks reset it, and take random and malformed actions.
Each finding comes with the shortest requests that were found to show it.

The exit status is 0 with no findings, 1 with findings, and 2 if the checks could not run.`,
		Example: `  gymd check catch
  gymd check connect4 --reset '{"opponent":"random"}'
  gymd check http://127.0.0.1:8000 --example '{"message":"[crane]"}' --json`,
		Args: oneArg,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := interrupt.Context(cmd.Context())
			defer stop()
			files.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			report, err := runCheck(ctx, args[0], token, files, opts)
			if err != nil {
				return err
			}
			if asJSON {
				err = json.NewEncoder(cmd.OutOrStdout()).Encode(report)
			} else {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), report)
			}
			if err == nil && !report.Passed {
				cmd.SilenceErrors = true // the report has said it
				return errFindings
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.Uint64Var(&opts.Seed, "seed", 0, "decides the episodes' seeds and actions")
	flags.Func("example", "an action that gets somewhere, as `JSON`; repeat it for a sequence", func(text string) error {
		opts.Examples = append(opts.Examples, json.RawMessage(text))
		return jsonx.Valid([]byte(text))
	})
	addResetFlag(flags, &opts.Reset)
	opts.Timeout = check.DefaultTimeout
	flags.Var((*units.DurationOrZero)(&opts.Timeout), "timeout", "how long the checks may take; a request may take a quarter")
	addTokenFlag(cmd, &token)
	flags.BoolVar(&asJSON, "json", false, "print the report as JSON")
	files.Register(flags)
	return reportsFindings(cmd)
}

func runCheck(ctx context.Context, target, token string, files envfile.Options, opts check.Options) (*check.Report, error) {
	if isURL(target) {
		return remote.Run(ctx, target, token, opts)
	}
	env, err := openLocal(ctx, target, files)
	if err != nil {
		return nil, err
	}
	report, err := check.RunKind(ctx, env.Kind, nil, opts)
	return report, errors.Join(err, env.Close())
}

package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/gymd-dev/gymd/internal/cmdline/interrupt"
)

// errFindings ends a command that has run, and has printed what it found wrong.
var errFindings = errors.New("the command has findings")

const findingsAnnotation = "findings"

// reportsFindings gives cmd and its subcommands the exit status 1 for errFindings and 2
// for any other error, so that a script can tell what failed from what could not be tried.
func reportsFindings(cmd *cobra.Command) *cobra.Command {
	cmd.Annotations = map[string]string{findingsAnnotation: "yes"}
	return cmd
}

func exitStatus(cmd *cobra.Command, err error) int {
	for ; cmd != nil && !errors.Is(err, errFindings); cmd = cmd.Parent() {
		if cmd.Annotations[findingsAnnotation] != "" {
			return 2
		}
	}
	return 1
}

// interruptible lets Ctrl-C end the context of a command's work.
func interruptible(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		ctx, stop := interrupt.Context(cmd.Context())
		defer stop()
		err := run(ctx, args)
		cmd.SilenceErrors = errors.Is(err, errFindings) // the output has said it
		return err
	}
}

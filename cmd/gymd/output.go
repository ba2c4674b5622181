package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/gymd-dev/gymd/internal/cmdline/terminal"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// printable keeps what a server put in an error from steering the terminal.
func printable(err error) error {
	if errors.Is(err, context.Canceled) {
		return errors.New("interrupted")
	} else if err != nil {
		return errors.New(terminal.Text(err.Error()))
	}
	return nil
}

// An output is where a command prints, and in which form.
type output struct {
	cmd    *cobra.Command
	asJSON bool
}

// addJSONFlag adds --json to cmd. what is the part of its help that says what is printed.
func (o *output) addJSONFlag(cmd *cobra.Command, what string) {
	o.cmd = cmd
	cmd.Flags().BoolVar(&o.asJSON, "json", false, "print "+what+" as JSON")
}

// print writes a report to standard output, as JSON or for people.
func (o *output) print(report any) error {
	if o.asJSON {
		data, err := jsonx.Marshal(report)
		if err != nil {
			return err
		}
		report = terminal.JSON(data)
	}
	_, err := fmt.Fprintln(o.cmd.OutOrStdout(), report)
	return err
}

func logs(cmd *cobra.Command, level slog.Level) *slog.Logger {
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level}))
}

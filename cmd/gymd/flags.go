package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gymd-dev/gymd/internal/cmdline/units"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// addTokenFlag adds --token. Before cmd runs, GYMD_TOKEN stands in for it: as the
// flag's default, the help would show it.
func addTokenFlag(cmd *cobra.Command, token *string) {
	cmd.Flags().StringVar(token, "token", "", "bearer `token` to send; GYMD_TOKEN keeps it out of the process list")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if !cmd.Flags().Changed("token") {
			*token = os.Getenv("GYMD_TOKEN")
		} else if *token == "" { // such as an unset shell variable
			return errors.New("--token is empty")
		}
		return nil
	}
}

// addDurationFlag adds a flag for a time above zero. If initial is zero, usage names the default.
func addDurationFlag(flags *pflag.FlagSet, value *time.Duration, name string, initial time.Duration, usage string) {
	*value = initial
	flags.Var(units.Duration{Duration: value}, name, usage)
	if initial == 0 {
		flags.Lookup(name).DefValue = ""
	}
}

func addResetFlag(flags *pflag.FlagSet, options *map[string]any) {
	flags.Func("reset", "options for every reset, as a `JSON` object", func(text string) error {
		return jsonx.Unmarshal([]byte(text), options)
	})
}

// withoutFlagValue rewords the error that would quote all of a mistyped -token=SECRET.
func withoutFlagValue(_ *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() != "" {
		return fmt.Errorf("unknown shorthand flag: -%s", unknown.GetSpecifiedName())
	}
	return err
}

func oneArg(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("give one argument: %s", cmd.UseLine())
	}
	return nil
}

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gymd-dev/gymd/internal/bench"
)

func benchCommand() *cobra.Command {
	opts := bench.Defaults()
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "bench [URL]",
		Short: "Load a server, check every reply, and report its speed",
		Long:  benchHelp(opts.URL),
		Example: `  gymd bench
  gymd bench http://127.0.0.1:8000/catch --action '{"action_id":1}'
  gymd bench --scenario mcp --duration 30s --json
  gymd bench --scenario hold --connections 10000 --duration 1m`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				opts.URL = args[0]
			}
			if !cmd.Flags().Changed("token") {
				opts.Token = os.Getenv("GYMD_TOKEN") // not the flag's default, which the help would show
			} else if opts.Token == "" { // such as an unset shell variable
				return errors.New("--token is empty")
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt)
			defer stop()
			context.AfterFunc(ctx, stop) // a second signal ends the process at once
			report, err := bench.Run(ctx, opts)
			if err != nil {
				return err
			}
			if asJSON {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(report)
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), report)
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&opts.Scenario, "scenario", "s", opts.Scenario, "the pattern of load")
	flags.StringVarP(&opts.Action, "action", "a", opts.Action, "the action of every step, as `JSON`")
	flags.Lookup("action").DefValue = "" // the help shows it without escapes
	flags.IntVarP(&opts.Connections, "connections", "c", opts.Connections, "how many connections to use at once")
	flags.IntVar(&opts.BatchSize, "batch-size", opts.BatchSize, "how many sessions each connection steps, in the batch scenario")
	flags.DurationVarP(&opts.Duration, "duration", "d", opts.Duration, "how long to keep up the load")
	flags.DurationVar(&opts.Timeout, "timeout", opts.Timeout, "how long to wait for a connection or a reply")
	flags.StringVar(&opts.Token, "token", "", "bearer `token` to send; GYMD_TOKEN keeps it out of the process list")
	flags.BoolVar(&asJSON, "json", false, "print the report as JSON")
	cmd.SetFlagErrorFunc(withoutFlagValue)
	return cmd
}

// withoutFlagValue rewords the error that would quote all of a mistyped -token=SECRET.
func withoutFlagValue(_ *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() != "" {
		return fmt.Errorf("unknown shorthand flag: -%s", unknown.GetSpecifiedName())
	}
	return err
}

func benchHelp(defaultURL string) string {
	var scenarios strings.Builder
	for _, s := range bench.Scenarios() {
		fmt.Fprintf(&scenarios, "  %-16s %s\n", s.Name, s.Summary)
	}
	return `Load a server of OpenEnv's protocol or MCP, check every reply, and report its speed.

URL is the server's base URL, by default ` + defaultURL + `. Each connection has one
request in flight. An error, a failed tool call or a reply of the wrong shape ends
the run with status 1. Ctrl-C ends it early, with a report.

Scenarios:
` + scenarios.String() + `
In an action, ` + bench.Placeholder + ` becomes a text that no other request has, and the reply
must carry it back. The default action is
  ` + bench.EchoAction
}

package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gymd-dev/gymd/internal/bench"
	"github.com/gymd-dev/gymd/internal/cmdline/units"
)

func benchCommand() *cobra.Command {
	opts := bench.Defaults()
	var out output
	cmd := &cobra.Command{
		Use:   "bench [URL]",
		Short: "Load a server, check every reply, and report its speed",
		Long:  benchHelp(opts.URL),
		Example: `  gymd bench
  gymd bench http://127.0.0.1:8000/catch --action '{"action_id":1}'
  gymd bench --scenario mcp --duration 30s --json
  gymd bench --scenario hold --connections 10000 --duration 1m`,
		Args: cobra.MaximumNArgs(1),
		RunE: interruptible(func(ctx context.Context, args []string) error {
			if len(args) == 1 {
				opts.URL = args[0]
			}
			report, err := bench.Run(ctx, opts)
			if err != nil {
				return err
			}
			return out.print(report)
		}),
	}
	flags := cmd.Flags()
	flags.StringVarP(&opts.Scenario, "scenario", "s", opts.Scenario, "the pattern of load")
	flags.StringVarP(&opts.Action, "action", "a", opts.Action, "the action of every step, as `JSON`")
	flags.Lookup("action").DefValue = "" // the help shows it without escapes
	flags.IntVarP(&opts.Connections, "connections", "c", opts.Connections, "how many connections to use at once")
	flags.IntVar(&opts.BatchSize, "batch-size", opts.BatchSize, "how many sessions each connection steps, in the batch scenario")
	flags.VarP(units.Duration{Duration: &opts.Duration}, "duration", "d", "how long to keep up the load")
	addDurationFlag(flags, &opts.Timeout, "timeout", opts.Timeout, "how long to wait for a connection or a reply")
	addTokenFlag(cmd, &opts.Token)
	out.addJSONFlag(cmd, "the report")
	return cmd
}

func benchHelp(defaultURL string) string {
	var scenarios strings.Builder
	for _, s := range bench.Scenarios() {
		fmt.Fprintf(&scenarios, "  %-16s %s\n", s.Name, s.Summary)
	}
	return `Load a server of OpenEnv's protocol or MCP, check every reply, and report its speed.

URL is the server's base URL, by default ` + defaultURL + `. Each connection has one
request in flight. An error, a failed tool call or a reply of the wrong shape ends
the run with status 1. Ctrl-C ends it early, with a report. Percentiles are within 1%.
A reset after done takes time from the run, and is not counted. In batch, latency is that of
a whole batch. gymd serves mcp-sessionless only for a stateless environment.

Scenarios:
` + scenarios.String() + `
In an action, ` + bench.Placeholder + ` becomes a text that no other request has, and the reply
must carry it back and no other request's. So leave it out for an environment that doesn't
echo, or that shows its history. The default action is
  ` + bench.EchoAction
}

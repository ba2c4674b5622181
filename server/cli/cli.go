// Package cli gives a program the flags of gymd serve.
//
//	func main() { cli.Main(counter.Kind) }
package cli

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/cmdline/interrupt"
	"github.com/gymd-dev/gymd/internal/load/envfile"
)

// Main serves the given environments as the command line says, until SIGINT or SIGTERM.
// On an error it prints it and exits with status 1.
func Main(kinds ...*envcore.Kind) {
	cmd := Command(kinds...)
	cmd.Use = filepath.Base(os.Args[0]) + " [ENV|FILE.yaml]..."
	if err := cmd.Execute(); err != nil {
		os.Exit(1)
	}
}

// Command returns the serve command, for a program that has other commands too. Its
// arguments choose among kinds by name, or name environment files; with none it serves
// the first kind. It runs until its context ends, or SIGINT or SIGTERM arrives.
func Command(kinds ...*envcore.Kind) *cobra.Command {
	var names []string
	for _, kind := range kinds {
		names = append(names, kind.Name())
	}
	var opts options
	files := envfile.Options{AskOnTerminal: true, Python: &opts.config.Sandbox.Python}
	cmd := &cobra.Command{
		Use:   "serve [ENV|FILE.yaml]...",
		Short: "Serve environments to trainers and agents",
		Long: `Serve environments to trainers and agents.

The environments are: ` + strings.Join(names, ", ") + `.
With no ENV, the first of these is served. The first ENV is at the root URL, and
each is also under /ENV/. A FILE.yaml makes an environment of MCP servers, tasks
and a reward.

` + envfile.PythonHelp + `

MCP_SERVER_URL, with MCP_SSE_ENDPOINT (default /sse), sends the tool python to that
server and not to the local sandbox.

Simulation mode serves trainers on /ws, /reset, /step and /state, and agents on
/mcp. Production mode serves only /mcp and /health.

Each flag can also be set as a variable, such as GYMD_MAX_SESSIONS. OPENENV_MODE and
MAX_CONCURRENT_ENVS work too.`,
		ValidArgs:    names,
		Args:         cobra.ArbitraryArgs,
		SilenceUsage: true,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if err := opts.complete(cmd.Flags()); err != nil {
				return err
			}
			if len(args) == 0 {
				args = names[:min(len(names), 1)]
			}
			ctx, stop := interrupt.Context(cmd.Context())
			defer stop()

			opts.config.Logger = opts.logs.logger(cmd.ErrOrStderr())
			files.Logger = opts.config.Logger
			opened, err := envfile.OpenAll(ctx, args, kinds, files)
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, opened.Close()) }()
			opts.tasks.Unguarded = !opts.stdio && opts.config.Token == ""
			chosen, err := opts.tasks.Apply(ctx, opened.Kinds(), opts.config.Logger)
			if err != nil {
				return err
			}
			if opts.stdio {
				return serveStdio(ctx, opts.config, chosen, cmd.InOrStdin(), cmd.OutOrStdout())
			}
			return serve(ctx, opts, chosen, cmd.ErrOrStderr())
		},
	}
	opts.register(cmd.Flags(), kinds)
	files.Register(cmd.Flags())
	return cmd
}

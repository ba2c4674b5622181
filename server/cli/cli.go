// Package cli gives a program the flags of gymd serve.
//
//	func main() { cli.Main(counter.Kind) }
package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gymd-dev/gymd/envcore"
)

// Main serves the given environments as the command line says, until SIGINT or SIGTERM.
// On an error it prints it and exits with status 1.
func Main(kinds ...*envcore.Kind) {
	cmd := Command(kinds...)
	cmd.Use = filepath.Base(os.Args[0]) + " [ENV]..."
	if err := cmd.Execute(); err != nil {
		os.Exit(1)
	}
}

// Command returns the serve command, for a program that has other commands too. Its
// arguments choose among kinds by name; with none it serves the first. It runs until
// its context ends, or SIGINT or SIGTERM arrives.
func Command(kinds ...*envcore.Kind) *cobra.Command {
	var names []string
	for _, kind := range kinds {
		names = append(names, kind.Name())
	}
	var opts options
	cmd := &cobra.Command{
		Use:   "serve [ENV]...",
		Short: "Serve environments to trainers and agents",
		Long: `Serve environments to trainers and agents.

The environments are: ` + strings.Join(names, ", ") + `.
With no ENV, the first of these is served. The first ENV is at the root URL, and
each is also under /ENV/.

Simulation mode serves trainers on /ws, /reset, /step and /state, and agents on
/mcp. Production mode serves only /mcp and /health.

Each flag can also be set as a variable, such as GYMD_MAX_SESSIONS. OPENENV_MODE and
MAX_CONCURRENT_ENVS work too.`,
		ValidArgs:    names,
		Args:         cobra.ArbitraryArgs,
		SilenceUsage: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := opts.complete(cmd.Flags()); err != nil {
				return err
			}
			chosen, err := choose(kinds, names, args)
			if err != nil {
				return err
			}
			opts.config.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			if chosen, err = opts.tasks.apply(chosen, opts.config.Logger); err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			context.AfterFunc(ctx, stop) // a second signal ends the process at once
			if opts.stdio {
				return serveStdio(ctx, opts.config, chosen, cmd.InOrStdin(), cmd.OutOrStdout())
			}
			return serve(ctx, opts, chosen, cmd.ErrOrStderr())
		},
	}
	opts.register(cmd.Flags())
	return cmd
}

func choose(kinds []*envcore.Kind, names, args []string) ([]*envcore.Kind, error) {
	if len(args) == 0 {
		return kinds[:min(len(kinds), 1)], nil
	}
	var chosen []*envcore.Kind
	for _, arg := range args {
		i := slices.Index(names, arg)
		if i < 0 {
			return nil, fmt.Errorf("unknown environment %q: use %s", arg, strings.Join(names, ", "))
		}
		chosen = append(chosen, kinds[i])
	}
	return chosen, nil
}

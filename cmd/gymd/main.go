// Command gymd serves reinforcement-learning environments whose actions are MCP tools.
package main

import (
	"fmt"
	"os"
	"runtime"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/gymd-dev/gymd/envs"
	"github.com/gymd-dev/gymd/internal/cmdline/version"
	"github.com/gymd-dev/gymd/server/cli"
)

func main() {
	if cmd, err := rootCommand().ExecuteC(); err != nil {
		os.Exit(exitStatus(cmd, err))
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:          "gymd",
		Short:        "gymd serves reinforcement-learning environments to trainers and agents.",
		Version:      version.String(),
		SilenceUsage: true,
	}
	serve := cli.Command(envs.All()...)
	serve.Example = `  gymd serve
  gymd serve catch connect4 --addr 127.0.0.1:9000
  gymd serve ./envs/wildfire_env
  gymd serve echo --mode production`
	root.AddCommand(
		serve, prepareCommand(), newCommand(), checkCommand(), evalCommand(), agentCommand(), mcpCommand(),
		episodesCommand(), replayCommand(), benchCommand(), listCommand(), versionCommand(),
	)
	root.SetFlagErrorFunc(withoutFlagValue)
	completeAll(root)
	return root
}

func listCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the bundled environments",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			w := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			for _, kind := range envs.All() {
				_, _ = fmt.Fprintf(w, "%s\t%s\n", kind.Name(), kind.Spec().Description) // Flush reports it
			}
			return w.Flush()
		},
	}
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "gymd", version.String(), runtime.Version(), runtime.GOOS+"/"+runtime.GOARCH)
			return err
		},
	}
}

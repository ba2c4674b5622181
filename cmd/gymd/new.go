package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/gymd-dev/gymd/internal/scaffold"
)

func init() { moreCommands = append(moreCommands, newCommand) }

const afterNewGo = `Wrote %[1]s. Its tools and reward are in env.go. Next:

  cd %[1]s
  go test ./...
  go run .
`

func newCommand() *cobra.Command {
	var source string
	cmd := &cobra.Command{
		Use:   "new NAME",
		Short: "Start an environment of your own",
		Long: `Start an environment of your own, in a new folder called NAME.

It is a Go module with two tools, a reward, tests, a main and a Dockerfile. Its go.mod
points at gymd's source: by default the source that this gymd was built from or unpacked
with, or else the clone that you are in.`,
		Example: "  gymd new guess",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := scaffold.Go(".", args[0], source); err != nil {
				return err
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), afterNewGo, args[0])
			return err
		},
	}
	cmd.Flags().StringVar(&source, "source", os.Getenv("GYMD_SOURCE"), "`folder` with gymd's source; also GYMD_SOURCE")
	return cmd
}

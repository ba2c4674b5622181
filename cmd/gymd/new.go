package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/gymd-dev/gymd/cmd/gymd/internal/scaffold"
)

const afterNewGo = `Wrote %[1]s. Its tools and reward are in env.go. Next:

  cd %[1]s
  go test ./...
  go run .
`

const afterNewPython = `Wrote %[1]s. Its rules and rewards are in server.py. Next:

  cd %[1]s
  python3 -m venv .venv && . .venv/bin/activate
  pip install -r requirements.txt
  gymd serve env.yaml
`

func newCommand() *cobra.Command {
	var source string
	var python bool
	cmd := &cobra.Command{
		Use:   "new NAME",
		Short: "Start an environment of your own",
		Long: `Start an environment of your own, in a new folder called NAME.

It is a Go module with two tools, a reward, tests, a main and a Dockerfile. Its go.mod
points at gymd's source: by default the source that this gymd was built from or unpacked
with, or else the clone that you are in.

With --python it is a small game as a Python MCP server, with tasks and an environment
file, and needs no Go.`,
		Example: "  gymd new guess\n  gymd new game --python",
		Args:    oneArg,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			next := afterNewGo
			if python {
				next, err = afterNewPython, scaffold.Python(".", args[0])
			} else {
				err = scaffold.Go(".", args[0], source)
			}
			if err == nil {
				_, err = fmt.Fprintf(cmd.OutOrStdout(), next, args[0])
			}
			return err
		},
	}
	cmd.Flags().StringVar(&source, "source", os.Getenv("GYMD_SOURCE"), "`folder` with gymd's source; also GYMD_SOURCE")
	cmd.Flags().BoolVar(&python, "python", false, "write the tools in Python")
	cmd.MarkFlagsMutuallyExclusive("python", "source")
	return cmd
}

package main

import (
	"context"
	"os"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/rubric"
	"github.com/gymd-dev/gymd/server/cli"
)

// serveArgument makes this program the server, with the flags of gymd serve.
const serveArgument = "serve"

// A tally does next to nothing, so that all growth is gymd's own. It has no Clone, so gymd keeps its actions for forks.
type tally struct {
	envcore.MCPEnvironment
	total int
}

func (t *tally) Reset(context.Context, envcore.ResetOptions) (envcore.Result[envcore.Empty], error) {
	t.total = 0
	return envcore.Result[envcore.Empty]{}, nil
}

func (t *tally) count(context.Context, envcore.Empty) (int, error) {
	t.total++
	return t.total, nil
}

func tallyKind(name string, r envcore.Rubric) *envcore.Kind {
	return envcore.MustDefine(envcore.Zero[tally], envcore.Spec{
		Name: name, Replayable: true, Rubric: r, Tools: envcore.Tools(envcore.Tool("count", "Add one.", (*tally).count)),
	})
}

func serve(args []string) {
	cmd := cli.Command(tallyKind("plain", nil), tallyKind("scored", rubric.Sum(
		rubric.Weight(-0.1, rubric.Named("failed_calls", rubric.FailedCall())),
		rubric.Discounted(0.99, rubric.Named("counted", rubric.Called("count"))),
	)))
	cmd.SetArgs(args)
	if cmd.Execute() != nil {
		os.Exit(1)
	}
}

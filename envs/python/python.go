// Package python is an environment with one tool, which runs Python in a sandbox.
package python

import (
	"context"
	_ "embed"

	"github.com/gymd-dev/gymd/envcore"
)

//go:embed README.md
var readme string

// Kind is the python environment.
var Kind = envcore.MustDefine(envcore.Zero[env], envcore.Spec{
	Name:        "python",
	Description: "A tool that runs Python in a sandbox, with variables that last from call to call.",
	Readme:      readme,
	Version:     "1.0.0",
	Replayable:  true,
	Tools:       envcore.Tools(envcore.PythonTool()),
})

type env struct{ envcore.MCPEnvironment }

func (*env) Reset(context.Context, envcore.ResetOptions) (envcore.Result[envcore.Empty], error) {
	return envcore.Result[envcore.Empty]{}, nil
}

func (e *env) Clone() *env { return new(*e) }

// Package codegen is an environment in which an agent writes Python code that hidden tests grade.
package codegen

import (
	"context"
	_ "embed"

	"github.com/gymd-dev/gymd/envcore"
)

//go:embed README.md
var readme string

// Kind is the codegen environment.
var Kind = envcore.MustDefine(envcore.Zero[env], envcore.Spec{
	Name:        "codegen",
	Description: "Write a Python function or program that passes hidden tests.",
	Readme:      readme,
	Version:     "2.0.0",
	Replayable:  true,
	Tools: envcore.Tools(
		envcore.TaskTool(),
		envcore.PythonTool(),
		envcore.Tool("submit", "Submit your solution, which ends the episode.", (*env).submit),
	),
	Tasks: &envcore.TaskSpec{
		Splits:   []envcore.Split{envcore.SplitOf("train", bundledTasks())},
		Fields:   []string{},
		Optional: optionalFields,
		Prepare:  prepareTask,
		Audit:    auditTask,
	},
	Rubric: grader{},
})

type env struct{ envcore.MCPEnvironment }

func (*env) Reset(context.Context, envcore.ResetOptions) (envcore.Result[envcore.Empty], error) {
	return envcore.Result[envcore.Empty]{}, nil
}

type submitArgs struct {
	Code string `json:"code" jsonschema:"the code, bare or in a fenced block"`
}

// submit leaves the code in the transcript, where the rubric finds it.
func (*env) submit(ctx context.Context, _ submitArgs) (string, error) {
	envcore.End(ctx, "submitted")
	return "Submitted.", nil
}

func (e *env) Clone() *env { return new(*e) }

// Package codegen is an environment in which an agent writes a Python function that hidden tests grade.
package codegen

import (
	"context"
	_ "embed"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/rubric"
)

//go:embed README.md
var readme string

// Kind is the codegen environment.
var Kind = envcore.MustDefine(envcore.Zero[env], envcore.Spec{
	Name:        "codegen",
	Description: "Write a Python function that passes hidden tests.",
	Readme:      readme,
	Version:     "1.0.0",
	Replayable:  true,
	Tools: envcore.Tools(
		envcore.TaskTool(),
		envcore.PythonTool(),
		envcore.Tool("submit", "Submit your solution, which ends the episode. The function must return plain "+
			"built-in values, not subclasses such as Counter.", (*env).submit),
	),
	Tasks: &envcore.TaskSpec{
		Splits: []envcore.Split{envcore.SplitOf("train", bundledTasks())},
		Fields: []string{testField, entryPointField, referenceField},
		Check:  checkTask,
	},
	Rubric: rubric.Named("tests_passed", rubric.Final(grade)),
})

type env struct{ envcore.MCPEnvironment }

func (*env) Reset(context.Context, envcore.ResetOptions) (envcore.Result[envcore.Empty], error) {
	return envcore.Result[envcore.Empty]{}, nil
}

type submitArgs struct {
	Code string `json:"code" jsonschema:"the whole function, its body, or either in a fenced block"`
}

// submit leaves the code in the transcript, where the rubric finds it.
func (*env) submit(ctx context.Context, _ submitArgs) (string, error) {
	envcore.End(ctx, "submitted")
	return "Submitted.", nil
}

func (e *env) Clone() *env { return new(*e) }

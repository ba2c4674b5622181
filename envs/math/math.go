// Package math is an environment of problems whose answer is a number, a formula or a choice.
package math

import (
	"context"
	_ "embed"
	"errors"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/rubric"
)

//go:embed README.md
var readme string

// Kind is the math environment.
var Kind = envcore.MustDefine(envcore.Zero[env], envcore.Spec{
	Name:        "math",
	Description: "Read a problem with get_task, and submit its answer.",
	Readme:      readme,
	Version:     "2.0.0",
	Replayable:  true,
	MaxSteps:    10,
	Tools: envcore.Tools(
		envcore.TaskTool(),
		envcore.Tool("submit", "Give your one final answer. This ends the episode.", (*env).submit),
	),
	Tasks:  &envcore.TaskSpec{Splits: splits(), Optional: []string{"choices"}, Check: rubric.CheckMath, Audit: audit},
	Rubric: rubric.Named("correct", rubric.Math(rubric.Argument("submit", "answer"))),
})

type env struct{ envcore.MCPEnvironment }

type submitArgs struct {
	Answer answer `json:"answer" jsonschema:"a number, a formula in LaTeX, the letter of a choice, or a solution that has one in a box"`
}

// An answer is a JSON string or number as it was sent, since a float would round the number.
type answer string

// UnmarshalJSON refuses any other value.
func (a *answer) UnmarshalJSON(value []byte) error {
	if first := value[0]; first != '"' && first != '-' && (first < '0' || first > '9') {
		return errors.New("must be a number or a string")
	}
	*a = answer(value)
	return nil
}

func (*env) Reset(context.Context, envcore.ResetOptions) (envcore.Result[envcore.Empty], error) {
	return envcore.Result[envcore.Empty]{}, nil
}

// submit says the same of every answer: only the trainer learns whether it was right.
func (*env) submit(ctx context.Context, _ submitArgs) (string, error) {
	envcore.End(ctx, "submitted")
	return "Submitted.", nil
}

func audit(task envcore.Task) (reference, empty []envcore.CallToolAction) {
	submit := func(answer string) []envcore.CallToolAction {
		return []envcore.CallToolAction{{ToolName: "submit", Arguments: map[string]any{"answer": answer}}}
	}
	return submit(task.Answer), submit("")
}

func (e *env) Clone() *env { return new(*e) }

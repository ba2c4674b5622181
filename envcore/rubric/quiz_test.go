package rubric_test

import (
	"context"

	"github.com/gymd-dev/gymd/envcore"
)

// quiz has one task, and ends at submit or after three steps.
type quiz struct{ envcore.MCPEnvironment }

type submission struct {
	Answer string `json:"answer"`
}

func (*quiz) Reset(context.Context, envcore.ResetOptions) (res envcore.Result[envcore.Empty], _ error) {
	return res, nil
}

func (*quiz) submit(ctx context.Context, _ submission) (string, error) {
	envcore.End(ctx, "submitted")
	return "Submitted.", nil
}

func quizKind(r envcore.Rubric, answer string) *envcore.Kind {
	return envcore.MustDefine(envcore.Zero[quiz], envcore.Spec{
		Name: "quiz", MaxSteps: 3, Rubric: r,
		Tools: envcore.Tools(envcore.TaskTool(), envcore.Tool("submit", "", (*quiz).submit)),
		Tasks: &envcore.TaskSpec{Splits: []envcore.Split{envcore.SplitOf("train", []envcore.Task{{Prompt: "Well?", Answer: answer}})}},
	})
}

// The Go of docs/tasks.md.
package tasks

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
)

type Quiz struct{ envcore.MCPEnvironment }

func (*Quiz) Reset(context.Context, envcore.ResetOptions) (res envcore.Result[envcore.Empty], _ error) {
	return res, nil
}

type submitArgs struct {
	Answer string `json:"answer"`
}

var Kind = envcore.MustDefine(envcore.Zero[Quiz], envcore.Spec{
	Name: "quiz",
	Tasks: &envcore.TaskSpec{Splits: []envcore.Split{
		envcore.SplitOf("train", []envcore.Task{{Prompt: "Capital of Peru?", Answer: "Lima"}}),
	}},
	Tools: envcore.Tools(envcore.TaskTool(), envcore.Tool("submit", "Give the answer.", (*Quiz).submit)),
})

func (*Quiz) submit(ctx context.Context, in submitArgs) (string, error) {
	if in.Answer == envcore.CurrentTask(ctx).Answer {
		envcore.Reward(ctx, 1)
	}
	envcore.End(ctx, "submitted")
	return "Submitted.", nil
}

func TestTheQuiz(t *testing.T) {
	env := envtest.New(t, Kind)
	assert.Equal(t, "Capital of Peru?", env.Reset(nil).Metadata["prompt"])
	assert.Equal(t, new(1.0), env.Call("submit", submitArgs{"Lima"}).Reward)
}

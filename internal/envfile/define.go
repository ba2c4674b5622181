package envfile

import (
	"context"
	"encoding/json"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// A loader turns a file into a kind.
type loader struct {
	*file
	Options

	needs    taskNeeds
	mentions []mention
	closers  []func() error
}

func (l *loader) define(ctx context.Context) (_ *envcore.Kind, err error) {
	spec := l.spec
	if l.reward != nil {
		if spec.Rubric, err = l.reward.build(ctx, l); err != nil {
			return nil, err
		}
	}
	if l.tasks != nil {
		if spec.Tasks, err = l.tasks.load(spec.Name, l.needs, l.Logger); err != nil {
			return nil, err
		}
		spec.Tools = append(spec.Tools, taskTools...)
	}
	kind, err := envcore.Define(envcore.Zero[instance], spec)
	if err != nil {
		return nil, l.errorf("%w", err)
	}
	return kind, nil
}

type instance struct{ envcore.MCPEnvironment }

func (*instance) Reset(context.Context, envcore.ResetOptions) (envcore.Result[envcore.Empty], error) {
	return envcore.Result[envcore.Empty]{}, nil
}

const submitTool = "submit"

var taskTools = envcore.Tools(
	envcore.TaskTool(),
	envcore.Tool(submitTool, "Give your one final answer. This ends the episode.", submit),
)

type submitArgs struct {
	// Raw, since a float would round a number.
	Answer json.RawMessage `json:"answer" jsonschema:"a string or a number"`
}

// submit says the same of every answer: only the trainer learns whether it was right.
func submit(_ any, ctx context.Context, in submitArgs) (string, error) {
	if kind := jsonx.Kind(in.Answer); kind != '"' && kind != '0' {
		return "", envcore.Invalid("answer", "must be a string or a number")
	}
	envcore.End(ctx, "submitted")
	return "Submitted.", nil
}

package envfile

import (
	"context"
	"errors"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/engine/inproc"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// A loader turns a file into a kind.
type loader struct {
	*file
	Options
	closers []func() error
}

func (l *loader) define(ctx context.Context) (_ *envcore.Kind, err error) {
	spec := l.spec
	spec.Rubric = l.reward.rubric
	define, err := l.openHost(ctx)
	if err != nil {
		return nil, err
	}
	if err := l.openServers(ctx); err != nil {
		return nil, err
	} else if l.mount != nil {
		spec.Tools = l.mount.Tools()
	}
	for _, finish := range l.whenReady {
		if err := finish(ctx, l); err != nil {
			return nil, err
		}
	}
	l.needResetFields()
	if err := l.doc.err(); err != nil {
		return nil, err
	}
	if l.tasks != nil {
		if spec.Tasks, err = l.tasks.load(spec.Name, l.needs, l.logger()); err != nil {
			return nil, err
		}
		if l.environment == nil || l.environment.ResetWith == nil { // else the environment presents its task
			spec.Tools = append(spec.Tools, l.toolsForTasks()...)
		}
	}
	l.checkServers(spec.Tools)
	if err := l.doc.err(); err != nil {
		return nil, err
	}
	kind, err := define(spec)
	if err != nil {
		return nil, l.errorf("%w", err)
	}
	tools, err := inproc.Tools(ctx, kind, engine.Options{})
	if err != nil {
		return nil, err
	} else if len(tools) == 0 {
		return nil, l.errorf("the agent would have no tools: allow some, or add tasks")
	}
	if slices.Contains(l.BuiltinLabels, driver.PythonLabel) && slices.ContainsFunc(l.servers, func(s server) bool { return s.Label == driver.PythonLabel }) {
		l.logger().Info("python runs on the mounted server "+driver.PythonLabel, "env", spec.Name)
	}
	if tasks := kind.Spec().Tasks; tasks != nil {
		tasks.Audit = auditCalls(l.toolRefs, tools)
	}
	checkToolRefs(l.toolRefs, tools)
	return kind, l.doc.err()
}

func checkToolRefs(toolRefs []toolRef, tools []*mcp.Tool) {
	var names []string
	for _, tool := range tools {
		names = append(names, tool.Name)
	}
	for _, ref := range toolRefs {
		if i := slices.Index(names, ref.tool); i < 0 {
			ref.failf("the agent has no tool %q: it has %q", ref.tool, names)
		} else if has := signatureOf(tools[i].InputSchema).Names; ref.argument != "" && !slices.Contains(has, ref.argument) {
			ref.failf("%s has no argument %q: it has %q", ref.tool, ref.argument, has)
		}
	}
}

type instance struct{ envcore.MCPEnvironment }

func (*instance) Reset(context.Context, envcore.ResetOptions) (envcore.Result[envcore.Empty], error) {
	return envcore.Result[envcore.Empty]{}, nil
}

// Clone makes a fork free. With servers, which can't be cloned, the step path replays instead.
func (i *instance) Clone() *instance { return new(*i) }

const submitTool = "submit"

var taskTools = envcore.Tools(
	envcore.TaskTool(),
	envcore.Tool(submitTool, "Give your one final answer. This ends the episode.", submit),
)

type submitArgs struct {
	Answer submission `json:"answer" jsonschema:"a string or a number"`
}

// A submission is a JSON string or number as it was sent, since a float would round the number.
type submission string

// UnmarshalJSON refuses any other value.
func (s *submission) UnmarshalJSON(value []byte) error {
	if kind := jsonx.Kind(value); kind != '"' && kind != '0' {
		return errors.New("must be a string or a number")
	}
	*s = submission(value)
	return nil
}

// submit says the same of every answer: only the trainer learns whether it was right.
func submit(_ any, ctx context.Context, _ submitArgs) (string, error) {
	envcore.End(ctx, "submitted")
	return "Submitted.", nil
}

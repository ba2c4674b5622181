package envfile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/mount"
	"github.com/gymd-dev/gymd/envcore/rubric"
	"github.com/gymd-dev/gymd/internal/load/envfile/pyreward"
	"github.com/gymd-dev/gymd/internal/load/taskrow"
)

// A function is the user's own code for a reward: a Python function, or a server's tool.
type function struct {
	name string
	pyreward.Signature
	inputSchema any // of a tool
	call        func(ctx context.Context, arguments json.RawMessage) (float64, error)
}

// A grader is a part of the reward that calls a function.
type grader struct {
	place
	function // once it has started

	source   toolRef
	eachStep bool
	worst    float64 // its value if the policy has destroyed the state that it needs

	inputs  map[string]input // by parameter; nil leaves one out
	passed  []string         // the parameters that are not left out, in order
	answers []string         // those that get the submitted answer
}

// An input gives one argument.
type input func(context.Context, *envcore.Transcript) (any, error)

// errNoAnswer scores 0 with no call of the function, as in package rubric.
var errNoAnswer = errors.New("the policy gave no answer")

// readGrader reads the keys that all graders share. start gives the function once the servers are up.
func (p *parser) readGrader(o object, start func(context.Context, *loader) (function, error)) part {
	g := &grader{place: o.place, source: readAnswerSource(o), eachStep: o.get("each_step").flag(), inputs: map[string]input{}}
	if p.inPenalty {
		g.worst = 1
	}
	for _, v := range o.get("inputs").members() {
		switch {
		case v.bare() == "null":
			g.inputs[v.name] = nil
		case v.is(yaml.MappingNode):
			g.inputs[v.name] = p.readToolInput(v)
		default:
			g.inputs[v.name] = g.namedInput(p.file, v.place, v.name, v.text())
		}
	}
	p.whenReady = append(p.whenReady, func(ctx context.Context, l *loader) (err error) {
		if g.function, err = start(ctx, l); err == nil {
			g.connect(l.file)
		}
		return err
	})
	if g.eachStep {
		return part{eachStep: true, rubric: rubric.EachStep(g.score)}
	}
	return part{final: true, rubric: rubric.Final(g.score)}
}

// connect gives each parameter that has no input the one that it is named for. One with a default
// needs an input too, or a misspelled column would go unnoticed.
func (g *grader) connect(f *file) {
	if g.TakesAny && len(g.inputs) == 0 {
		g.failf("%s takes any arguments, and would get none of them: name each as a parameter, or under inputs", g.name)
	}
	for _, name := range g.Names {
		if _, given := g.inputs[name]; !given {
			g.inputs[name] = g.namedInput(f, g.place, name, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(g.inputs)) {
		switch {
		case !g.TakesAny && !slices.Contains(g.Names, name):
			g.failf("%s has no parameter %s: it has %q", g.name, name, g.Names)
		case slices.Contains(g.answers, name) && g.source.tool == submitTool && refusesText(g.inputSchema, name):
			g.failf("%s must take any string for %s, or the policy could void an episode with an answer that doesn't fit", g.name, name)
		case g.inputs[name] != nil:
			g.passed = append(g.passed, name)
		case slices.Contains(g.Required, name):
			g.failf("%s needs %s, so that can't be null", g.name, name)
		}
	}
}

// namedInput returns the input of a name, for a parameter. It takes any name that it doesn't know for a field of the tasks.
func (g *grader) namedInput(f *file, at place, parameter, name string) input {
	from := func(get func(*envcore.Transcript) any) input {
		return func(_ context.Context, t *envcore.Transcript) (any, error) { return get(t), nil }
	}
	switch name {
	case "submitted_answer":
		g.answers = append(g.answers, parameter)
		answer := f.answerAt(g.source)
		return func(_ context.Context, t *envcore.Transcript) (any, error) {
			if g.eachStep { // or one answer would be paid again at each later step
				t = &envcore.Transcript{Steps: t.Steps[len(t.Steps)-1:]}
			}
			if text, found := answer(t); found {
				return text, nil
			}
			return nil, errNoAnswer
		}
	case "reference_answer":
		f.needField(at, taskrow.Answer)
		return from(func(t *envcore.Transcript) any { return t.Task.Answer })
	case "prompt":
		f.needField(at, taskrow.Prompt)
		return from(func(t *envcore.Transcript) any { return t.Task.Prompt })
	case "steps":
		f.readsEpisode = true
		return from(func(t *envcore.Transcript) any { return stepsOf(t) })
	case "end_reason":
		return from(func(t *envcore.Transcript) any { return t.EndReason })
	case "truncated":
		return from(func(t *envcore.Transcript) any { return t.Truncated })
	}
	if name == taskrow.Answer {
		at.failf("answer could be the policy's or the task's: rename it submitted_answer or reference_answer, or say which under inputs")
	} else if f.tasks == nil {
		at.failf("%s is not submitted_answer, steps, end_reason or truncated, and there are no tasks to have such a column", name)
	}
	f.needs.add(name)
	return from(func(t *envcore.Transcript) any { return t.Task.Fields[name] })
}

// A step is an [envcore.Step] as a grader gets it.
type step struct {
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	Output    string          `json:"output"`
	Error     *string         `json:"error"`
}

func stepsOf(t *envcore.Transcript) []step {
	steps := make([]step, len(t.Steps))
	for i, s := range t.Steps {
		steps[i] = step{Tool: s.Tool, Arguments: s.Action, Output: s.Output}
		if s.Error != nil {
			steps[i].Error = &s.Error.Type
		}
	}
	return steps
}

func (g *grader) score(ctx context.Context, t *envcore.Transcript) (float64, error) {
	switch value, err := g.callWithInputs(ctx, t); {
	case errors.Is(err, errNoAnswer):
		return 0, nil
	case errors.Is(err, mount.ErrStateLost):
		return g.worst, nil
	default:
		return value, err
	}
}

func (g *grader) callWithInputs(ctx context.Context, t *envcore.Transcript) (_ float64, err error) {
	arguments := make(map[string]any, len(g.passed))
	for _, name := range g.passed {
		if arguments[name], err = g.inputs[name](ctx, t); err != nil {
			return 0, fmt.Errorf("the input %s of the reward %s: %w", name, g.name, err)
		}
	}
	encoded, err := json.Marshal(arguments)
	if err != nil {
		return 0, err
	}
	value, err := g.call(ctx, encoded)
	if err != nil {
		return 0, fmt.Errorf("the reward %s: %w", g.name, err)
	}
	return value, nil
}

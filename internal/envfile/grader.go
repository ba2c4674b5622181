package envfile

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/rubric"
	"github.com/gymd-dev/gymd/internal/columns"
)

// A grader is the user's own code for a reward: a Python function, or a server's tool.
type grader struct {
	name string
	signature
	call func(ctx context.Context, arguments json.RawMessage) (float64, error)
}

// A signature has the names of a grader's parameters.
type signature struct {
	Names    []string
	Required []string
	TakesAny bool
}

// A wiring says what a grader is given, and when.
type wiring struct {
	place
	inputs   map[string]string // from parameter to input; if nil, each parameter names its own
	source   mention
	eachStep bool
}

// An input gives one argument. If it reports false, the grader is not called and the score is 0.
type input func(context.Context, *envcore.Transcript) (any, bool)

// graderPart is the part whose grader start returns.
func graderPart(o object, start func(context.Context, *loader) (grader, error)) part {
	w := wiring{place: o.place(), source: readAnswerSource(o), eachStep: o.get("each_step").flag()}
	if v := o.get("inputs"); v.present() {
		w.inputs = map[string]string{}
		for _, member := range v.members() {
			w.inputs[member.name] = member.text()
		}
	}
	return part{final: !w.eachStep, eachStep: w.eachStep, build: func(ctx context.Context, l *loader) (envcore.Rubric, error) {
		g, err := start(ctx, l)
		if err != nil {
			return nil, err
		}
		inputs, err := w.connect(g, l)
		if err != nil {
			return nil, err
		} else if w.eachStep {
			return rubric.EachStep(g.scorer(inputs)), nil
		}
		return rubric.Final(g.scorer(inputs)), nil
	}}
}

// connect finds the input of each parameter.
func (w wiring) connect(g grader, l *loader) (map[string]input, error) {
	names := w.inputs
	if names == nil {
		if g.TakesAny {
			return nil, w.errorf("%s takes any arguments, and would get none of them: name each as a parameter, or under inputs", g.name)
		}
		names = map[string]string{}
		for _, name := range g.Names {
			names[name] = name
		}
	}
	for _, name := range g.Required {
		if names[name] == "" {
			return nil, w.errorf("%s needs %s, which is not under inputs", g.name, name)
		}
	}
	inputs := map[string]input{}
	for _, parameter := range slices.Sorted(maps.Keys(names)) {
		if !g.TakesAny && !slices.Contains(g.Names, parameter) {
			return nil, w.errorf("%s has no parameter %s: it has %q", g.name, parameter, g.Names)
		}
		var err error
		if inputs[parameter], err = w.input(names[parameter], l); err != nil {
			return nil, err
		}
	}
	return inputs, nil
}

const inputNames = "submitted_answer, reference_answer, prompt, steps, end_reason, truncated, episode_dir"

func (w wiring) input(name string, l *loader) (input, error) {
	always := func(get func(*envcore.Transcript) any) input {
		return func(_ context.Context, t *envcore.Transcript) (any, bool) { return get(t), true }
	}
	if base, label, _ := strings.Cut(name, "."); base == "episode_dir" {
		return l.episodeDirInput(w.place, label)
	}
	switch name {
	case "submitted_answer":
		answer, err := l.answer(w.source)
		return func(_ context.Context, t *envcore.Transcript) (any, bool) { return answer(t) }, err
	case "reference_answer":
		return always(func(t *envcore.Transcript) any { return t.Task.Answer }), l.needField(w.place, columns.Answer)
	case "prompt":
		return always(func(t *envcore.Transcript) any { return t.Task.Prompt }), l.needField(w.place, columns.Prompt)
	case "steps":
		return always(func(t *envcore.Transcript) any { return stepsOf(t) }), nil
	case "end_reason":
		return always(func(t *envcore.Transcript) any { return t.EndReason }), nil
	case "truncated":
		return always(func(t *envcore.Transcript) any { return t.Truncated }), nil
	case columns.Answer:
		return nil, w.errorf("answer could be the policy's or the task's: rename it submitted_answer or reference_answer, or say which under inputs")
	}
	if l.tasks == nil {
		return nil, w.errorf("%s is none of %s, and there are no tasks to have such a column", name, inputNames)
	}
	return always(func(t *envcore.Transcript) any { return t.Task.Fields[name] }), l.needField(w.place, name)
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

func (g grader) scorer(inputs map[string]input) func(context.Context, *envcore.Transcript) (float64, error) {
	return func(ctx context.Context, t *envcore.Transcript) (float64, error) {
		arguments := make(map[string]any, len(inputs))
		for parameter, get := range inputs {
			var found bool
			if arguments[parameter], found = get(ctx, t); !found {
				return 0, nil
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
}

func fault(reason, format string, args ...any) error {
	return &envcore.Error{Code: envcore.CodeExecution, Reason: reason, Fault: true, Message: fmt.Sprintf(format, args...)}
}

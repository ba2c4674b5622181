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
	"github.com/gymd-dev/gymd/internal/load/taskrow"
)

// A grader is the user's own code for a reward: a Python function, or a server's tool.
type grader struct {
	name string
	signature
	inputSchema any // of a tool
	call        func(ctx context.Context, arguments json.RawMessage) (float64, error)
}

// A signature has the names of a grader's parameters.
type signature struct {
	Names    []string
	Required []string
	TakesAny bool
}

// A binding says where each of a grader's arguments comes from.
type binding struct {
	place
	source   toolRef
	eachStep bool
	worst    float64 // its value if the policy has destroyed the state that it needs

	// inputs has the parameters that are not named for their input. Nil leaves one out.
	inputs map[string]func(*loader) (input, error)

	// answers has the parameters that get the submitted answer, by their own name or through inputs.
	answers []string
}

// An input gives one argument.
type input func(context.Context, *envcore.Transcript) (any, error)

const submittedAnswer = "submitted_answer"

// errNoAnswer scores 0 with no call of the grader, as in package rubric.
var errNoAnswer = errors.New("the policy gave no answer")

// graderPart reads the keys that all graders share. start makes the grader once the servers are up.
func (p *parser) graderPart(o object, start func(context.Context, *loader) (grader, error)) part {
	b := binding{place: o.place(), source: readAnswerSource(o), eachStep: o.get("each_step").flag(), inputs: map[string]func(*loader) (input, error){}}
	if p.inPenalty {
		b.worst = 1
	}
	for _, v := range o.get("inputs").members() {
		switch {
		case v.bare() == "null":
			b.inputs[v.name] = nil
		case v.is(yaml.MappingNode):
			b.inputs[v.name] = p.readToolInput(v)
		default:
			name := v.text()
			if name == submittedAnswer {
				b.answers = append(b.answers, v.name)
			}
			b.inputs[v.name] = func(l *loader) (input, error) { return b.namedInput(l, v.place(), name) }
		}
	}
	if _, given := b.inputs[submittedAnswer]; !given {
		b.answers = append(b.answers, submittedAnswer)
	}
	return part{final: !b.eachStep, eachStep: b.eachStep, build: func(ctx context.Context, l *loader) (envcore.Rubric, error) {
		g, err := start(ctx, l)
		if err != nil {
			return nil, err
		}
		inputs, err := b.connect(g, l)
		if err != nil {
			return nil, err
		}
		scorer := g.scorer(inputs)
		score := func(ctx context.Context, t *envcore.Transcript) (float64, error) {
			value, err := scorer(ctx, t)
			if errors.Is(err, mount.ErrStateLost) {
				return b.worst, nil
			}
			return value, err
		}
		if b.eachStep {
			return rubric.EachStep(score), nil
		}
		return rubric.Final(score), nil
	}}
}

// An argument is a parameter with its input.
type argument struct {
	name string
	get  input
}

// connect finds the input of each parameter. One with a default needs an input too,
// or a misspelled column would go unnoticed.
func (b binding) connect(g grader, l *loader) (arguments []argument, err error) {
	if g.TakesAny && len(b.inputs) == 0 {
		return nil, b.errorf("%s takes any arguments, and would get none of them: name each as a parameter, or under inputs", g.name)
	}
	for _, name := range b.answers {
		if b.source.tool == submitTool && refusesText(g.inputSchema, name) {
			return nil, b.errorf("%s must take any string for %s, or the policy could void an episode with an answer that doesn't fit", g.name, name)
		}
	}
	names := slices.Concat(g.Names, slices.Collect(maps.Keys(b.inputs)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		var get input
		switch find, given := b.inputs[name]; {
		case !g.TakesAny && !slices.Contains(g.Names, name):
			err = b.errorf("%s has no parameter %s: it has %q", g.name, name, g.Names)
		case !given:
			get, err = b.namedInput(l, b.place, name)
		case find != nil:
			get, err = find(l)
		case slices.Contains(g.Required, name):
			err = b.errorf("%s needs %s, so that can't be null", g.name, name)
		default:
			continue
		}
		if err != nil {
			return nil, err
		}
		arguments = append(arguments, argument{name, get})
	}
	return arguments, nil
}

// namedInput takes any name that it doesn't know for a field of the tasks.
func (b binding) namedInput(l *loader, at place, name string) (input, error) {
	from := func(get func(*envcore.Transcript) any) input {
		return func(_ context.Context, t *envcore.Transcript) (any, error) { return get(t), nil }
	}
	switch name {
	case submittedAnswer:
		answer, err := l.answer(b.source)
		return func(_ context.Context, t *envcore.Transcript) (any, error) {
			if b.eachStep { // or one answer would be paid again at each later step
				t = &envcore.Transcript{Steps: t.Steps[len(t.Steps)-1:]}
			}
			if text, found := answer(t); found {
				return text, nil
			}
			return nil, errNoAnswer
		}, err
	case "reference_answer":
		return from(func(t *envcore.Transcript) any { return t.Task.Answer }), l.needField(at, taskrow.Answer)
	case "prompt":
		return from(func(t *envcore.Transcript) any { return t.Task.Prompt }), l.needField(at, taskrow.Prompt)
	case "steps":
		l.readsEpisode = true
		return from(func(t *envcore.Transcript) any { return stepsOf(t) }), nil
	case "end_reason":
		return from(func(t *envcore.Transcript) any { return t.EndReason }), nil
	case "truncated":
		return from(func(t *envcore.Transcript) any { return t.Truncated }), nil
	case taskrow.Answer:
		return nil, at.errorf("answer could be the policy's or the task's: rename it submitted_answer or reference_answer, or say which under inputs")
	}
	if l.tasks == nil {
		return nil, at.errorf("%s is not submitted_answer, steps, end_reason or truncated, and there are no tasks to have such a column", name)
	}
	return from(func(t *envcore.Transcript) any { return t.Task.Fields[name] }), l.needField(at, name)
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

func (g grader) scorer(inputs []argument) func(context.Context, *envcore.Transcript) (float64, error) {
	return func(ctx context.Context, t *envcore.Transcript) (_ float64, err error) {
		arguments := make(map[string]any, len(inputs))
		for _, in := range inputs {
			if arguments[in.name], err = in.get(ctx, t); errors.Is(err, errNoAnswer) {
				return 0, nil
			} else if err != nil {
				return 0, fmt.Errorf("the input %s of the reward %s: %w", in.name, g.name, err)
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

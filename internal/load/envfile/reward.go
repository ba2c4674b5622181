package envfile

import (
	"context"
	"regexp"
	"slices"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/rubric"
	"github.com/gymd-dev/gymd/internal/load/taskrow"
)

// A part is a reward, or a piece of one.
type part struct {
	// build runs once the servers have started.
	build func(ctx context.Context, l *loader) (envcore.Rubric, error)

	// These say what is in it, at any depth.
	final, eachStep, judged bool
}

// A partKind is one of the keys that say what a part is.
type partKind struct {
	key     string
	options []string // the keys that may stand beside it
	read    func(*parser, object) part
}

func partKinds() []partKind {
	return []partKind{
		{"match", []string{"tolerance", "pattern", "answer_from"}, (*parser).readMatch},
		{"called", nil, (*parser).readCalled},
		{"failed_call", nil, (*parser).readFailedCall},
		{"judge", nil, (*parser).readJudge},
		{"tool", []string{"inputs", "answer_from", "each_step"}, (*parser).readGraderTool},
		{"python", []string{"inputs", "answer_from", "each_step", "interpreter", "env", "workers", "timeout"}, (*parser).readPython},
		{"sum", nil, (*parser).readSum},
		{"sequence", nil, (*parser).readSequence},
	}
}

func (p *parser) readPart(v value) part {
	var keys, options []string
	for _, kind := range partKinds() {
		keys, options = append(keys, kind.key), append(options, kind.options...)
	}
	slices.Sort(options)
	options = slices.Compact(options)
	o := v.object(slices.Concat(keys, []string{"name", "weight", "gate", "discount"}, options)...)
	i := slices.Index(keys, o.choice(keys...).name)
	if i < 0 {
		return part{}
	}
	kind := partKinds()[i]
	o.refuse("doesn't go with "+kind.key, slices.DeleteFunc(options, func(key string) bool { return slices.Contains(kind.options, key) })...)
	if weight := o.get("weight"); weight.present() && weight.number() < 0 {
		p.inPenalty = !p.inPenalty
		defer func() { p.inPenalty = !p.inPenalty }()
	}
	return modified(kind.read(p, o), o)
}

// modified applies gate, discount, name and weight, in that order.
func modified(r part, o object) part {
	if v := o.get("gate"); v.present() {
		r = wrapped(r, rubric.Gate, v.number())
	}
	if v := o.get("discount"); v.present() {
		if gamma := v.number(); gamma < 0 || gamma > 1 {
			v.must("from 0 to 1")
		} else if r.eachStep {
			v.failf("under discount, a part that scores each step would count only on the last: put it beside this part, in a sum")
		}
		r = wrapped(r, rubric.Discounted, v.number())
	}
	if v := o.get("name"); v.present() {
		r = wrapped(r, rubric.Named, v.text())
	}
	if v := o.get("weight"); v.present() {
		if v.number() < 0 && r.judged {
			v.failf("a judge can't have a negative weight: an episode too long to judge scores 0, so padding would pay")
		}
		r = wrapped(r, rubric.Weight, v.number())
	}
	return r
}

func wrapped[T any](r part, wrap func(T, envcore.Rubric) envcore.Rubric, setting T) part {
	build := r.build
	r.build = func(ctx context.Context, l *loader) (envcore.Rubric, error) {
		inner, err := build(ctx, l)
		if err != nil {
			return nil, err
		}
		return wrap(setting, inner), nil
	}
	return r
}

func (p *parser) readSum(o object) part { return p.readList(o.get("sum"), rubric.Sum) }

func (p *parser) readSequence(o object) part {
	v := o.get("sequence")
	r := p.readList(v, rubric.Sequence)
	if r.final && r.eachStep {
		v.failf("in a sequence with a final part, one that scores each step would count only on the last: put it outside, in a sum")
	}
	return r
}

func (p *parser) readList(v value, combine func(...envcore.Rubric) envcore.Rubric) (whole part) {
	var parts []part
	for _, item := range v.items() {
		item.name = "a part of the reward"
		r := p.readPart(item)
		whole = part{final: whole.final || r.final, eachStep: whole.eachStep || r.eachStep, judged: whole.judged || r.judged}
		parts = append(parts, r)
	}
	if parts == nil {
		v.must("a list of at least one part")
	}
	whole.build = func(ctx context.Context, l *loader) (_ envcore.Rubric, err error) {
		rubrics := make([]envcore.Rubric, len(parts))
		for i, r := range parts {
			if rubrics[i], err = r.build(ctx, l); err != nil {
				return nil, err
			}
		}
		return combine(rubrics...), nil
	}
	return whole
}

func (p *parser) readMatch(o object) part {
	v := o.get("match")
	how, source := v.oneOf("exact", "numeric", "math", "choice", "regex"), readAnswerSource(o)
	if how != "numeric" {
		o.refuse("goes only with match: numeric", "tolerance")
	}
	tolerance := o.get("tolerance").number()
	if tolerance < 0 {
		o.get("tolerance").must("at least 0")
	}
	var pattern *regexp.Regexp
	if how == "regex" {
		var err error
		if pattern, err = regexp.Compile(o.require("pattern").text()); err != nil {
			o.get("pattern").failf("pattern: %v", err)
		}
	} else {
		o.refuse("goes only with match: regex", "pattern")
	}
	return part{final: true, build: func(_ context.Context, l *loader) (envcore.Rubric, error) {
		answer, err := l.answer(source)
		switch {
		case err != nil:
			return nil, err
		case how == "regex":
			return rubric.Regex(answer, pattern), nil
		case how == "exact":
			return rubric.Exact(answer), l.needField(v.place(), taskrow.Answer)
		case how == "numeric":
			l.needs.checks = append(l.needs.checks, rubric.CheckNumeric)
			return rubric.Numeric(answer, tolerance), l.needField(v.place(), taskrow.Answer)
		}
		grade, check := rubric.Math, rubric.CheckMath
		if how == "choice" {
			grade, check = rubric.Choice, rubric.CheckChoice
		}
		l.needs.checks, l.needs.optional = append(l.needs.checks, check), []string{taskrow.Choices}
		return grade(answer), l.needField(v.place(), taskrow.Answer)
	}}
}

func (*parser) readCalled(o object) part {
	v := o.get("called")
	tool := v.text()
	return part{final: true, build: func(_ context.Context, l *loader) (envcore.Rubric, error) {
		l.toolRefs = append(l.toolRefs, toolRef{place: v.place(), tool: tool})
		return rubric.Called(tool), nil
	}}
}

func (*parser) readFailedCall(o object) part {
	if v := o.get("failed_call"); !v.flag() {
		v.must("true")
	}
	return part{eachStep: true, build: func(context.Context, *loader) (envcore.Rubric, error) { return rubric.FailedCall(), nil }}
}

// A toolRef is the reward's reference to one of the agent's tools, and maybe to one of its arguments.
// A misspelled one would score 0 for ever, so each is checked against the finished environment.
type toolRef struct {
	place
	tool, argument string
}

func readAnswerSource(o object) toolRef {
	v := o.get("answer_from")
	if !v.present() {
		return toolRef{o.place(), submitTool, "answer"}
	}
	from := v.object("tool", "argument")
	return toolRef{v.place(), from.require("tool").text(), from.require("argument").text()}
}

func (l *loader) answer(source toolRef) (rubric.Answer, error) {
	if source.tool == submitTool && l.tasks == nil && !slices.ContainsFunc(l.servers, server.isUnprefixed) {
		return nil, source.errorf("this part scores submit's answer, and only tasks bring submit: add tasks, or answer_from")
	}
	l.toolRefs = append(l.toolRefs, source)
	return rubric.Argument(source.tool, source.argument), nil
}

func (l *loader) needField(at place, field string) error {
	if l.tasks == nil {
		return at.errorf("this part reads each task's %s, and there are no tasks", field)
	}
	l.needs.add(field)
	return nil
}

package envfile

import (
	"regexp"
	"slices"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/rubric"
	"github.com/gymd-dev/gymd/internal/load/taskrow"
)

// A part is a reward, or a piece of one.
type part struct {
	rubric envcore.Rubric // may be nil if the file has problems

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
		r.rubric = rubric.Gate(v.number(), r.rubric)
	}
	if v := o.get("discount"); v.present() {
		switch gamma := v.number(); {
		case gamma < 0 || gamma > 1:
			v.must("from 0 to 1")
		case r.eachStep:
			v.failf("under discount, a part that scores each step would count only on the last: put it beside this part, in a sum")
		default:
			r.rubric = rubric.Discounted(gamma, r.rubric)
		}
	}
	if v := o.get("name"); v.present() {
		r.rubric = rubric.Named(v.text(), r.rubric)
	}
	if v := o.get("weight"); v.present() {
		if v.number() < 0 && r.judged {
			v.failf("a judge can't have a negative weight: an episode too long to judge scores 0, so padding would pay")
		}
		r.rubric = rubric.Weight(v.number(), r.rubric)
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
	var parts []envcore.Rubric
	for _, item := range v.items() {
		item.name = "a part of the reward"
		r := p.readPart(item)
		whole = part{final: whole.final || r.final, eachStep: whole.eachStep || r.eachStep, judged: whole.judged || r.judged}
		parts = append(parts, r.rubric)
	}
	if parts == nil {
		v.must("a list of at least one part")
	}
	whole.rubric = combine(parts...)
	return whole
}

func (p *parser) readMatch(o object) part {
	v, r := o.get("match"), part{final: true}
	how, answer := v.oneOf("exact", "numeric", "math", "choice", "regex"), p.answerAt(readAnswerSource(o))
	if how != "numeric" {
		o.refuse("goes only with match: numeric", "tolerance")
	}
	if how != "regex" {
		o.refuse("goes only with match: regex", "pattern")
		p.needField(v.place, taskrow.Answer)
	}
	switch how {
	case "exact":
		r.rubric = rubric.Exact(answer)
	case "numeric":
		tolerance := o.get("tolerance").number()
		if tolerance < 0 {
			o.get("tolerance").must("at least 0")
			break
		}
		r.rubric = rubric.Numeric(answer, tolerance)
		p.needs.checks = append(p.needs.checks, rubric.CheckNumeric)
	case "math":
		r.rubric = rubric.Math(answer)
		p.needs.checks, p.needs.optional = append(p.needs.checks, rubric.CheckMath), []string{taskrow.Choices}
	case "choice":
		r.rubric = rubric.Choice(answer)
		p.needs.checks, p.needs.optional = append(p.needs.checks, rubric.CheckChoice), []string{taskrow.Choices}
	case "regex":
		pattern, err := regexp.Compile(o.require("pattern").text())
		if err != nil {
			o.get("pattern").failf("pattern: %v", err)
		}
		r.rubric = rubric.Regex(answer, pattern)
	}
	return r
}

func (p *parser) readCalled(o object) part {
	v := o.get("called")
	p.toolRefs = append(p.toolRefs, toolRef{place: v.place, tool: v.text()})
	return part{final: true, rubric: rubric.Called(v.text())}
}

func (*parser) readFailedCall(o object) part {
	if v := o.get("failed_call"); !v.flag() {
		v.must("true")
	}
	return part{eachStep: true, rubric: rubric.FailedCall()}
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
		return toolRef{o.place, submitTool, "answer"}
	}
	from := v.object("tool", "argument")
	return toolRef{v.place, from.require("tool").text(), from.require("argument").text()}
}

func (f *file) answerAt(source toolRef) rubric.Answer {
	if source.tool == submitTool && f.tasks == nil && !slices.ContainsFunc(f.servers, server.isUnprefixed) {
		source.failf("this part scores submit's answer, and only tasks bring submit: add tasks, or answer_from")
	}
	f.toolRefs = append(f.toolRefs, source)
	return rubric.Argument(source.tool, source.argument)
}

func (f *file) needField(at place, field string) {
	if f.tasks == nil {
		at.failf("this part reads each task's %s, and there are no tasks", field)
	}
	f.needs.add(field)
}

package check

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/wire"
)

// A findingKey identifies a finding, so that it is reported once, and is recognized in a shrunk script.
type findingKey struct{ check, topic string }

// repliesDiffer is the topic of a pair of lines that got different replies.
const repliesDiffer = "replies differ"

// A violation is a finding that has not been shrunk. at is the index of the line that shows it.
type violation struct {
	findingKey
	message string
	at      int
}

// notFinite matches the errors of reading NaN, Infinity or 1e999, which Python can send.
var notFinite = regexp.MustCompile(`NaN and Infinity|/reward".*out of range`)

var differenceMessages = map[string]string{
	determinism: "the same seed and actions gave another episode",
	isolation:   "another session changed the episode",
	resetClears: "the episode before the reset changed this one",
	badActions:  "a refused action changed the episode",
}

// An inspection goes through one trace, line by line, and collects its violations.
type inspection struct {
	*checker
	trace      *trace
	at         int            // the index of the present line
	last       map[int]result // each session's latest observation
	pairs      map[int]reply  // the first reply of each pair
	comparing  bool           // false once the two plays have diverged
	violations []violation
}

// inspect returns what is wrong in a trace, and notes which checks it exercised.
func (c *checker) inspect(t *trace) []violation {
	in := inspection{checker: c, trace: t, last: map[int]result{}, pairs: map[int]reply{}, comparing: true}
	for i, l := range t.lines {
		in.at = i
		r := t.replies[i]
		afterEnd := l.Type == wire.TypeStep && in.last[l.Session].Done
		if afterEnd {
			c.exercised[afterDone] = true
		}
		switch {
		case r.err != nil:
			in.checkError(l, r, afterEnd)
		case l.Type == wire.TypeState:
			in.mustFit("the state", c.schemas.state.validate(r.Observation))
		case l.listsTools():
			in.checkListing(l, r)
		case l.Type != wire.TypeClose:
			in.checkResult(l, r, afterEnd)
		}
		in.compare(l, r)
	}
	return in.violations
}

func (in *inspection) find(check, topic, format string, args ...any) {
	in.violations = append(in.violations, violation{findingKey{check, topic}, clip(fmt.Sprintf(format, args...), 600), in.at})
}

func (in *inspection) mustFit(what string, err error) {
	if err != nil {
		in.find(fitsSchema, what, "%s does not fit its schema: %v", what, err)
	}
}

func (in *inspection) checkError(l line, r reply, afterEnd bool) {
	what := "the " + l.Type
	if tool := l.tool(); tool != "" {
		what = "the call of " + tool
	}
	var allowed, forbidden bool
	if l.Type == wire.TypeStep && !afterEnd {
		allowed, forbidden = in.schemas.legality(l, in.last[l.Session])
	}
	sent, wasSent := errors.AsType[*envcore.Error](r.err)
	switch {
	case r.refused() && allowed && !l.bad && sent.Code != envcore.CodeValidation:
		in.find(noFaults, what, "a move from legal_actions failed: %v", r.err)
	case r.refused() && l.Type == wire.TypeStep && (l.bad || !l.listsTools()):
	case wasSent && sent.Reason == envcore.ReasonBadReward:
		in.find(finiteRewards, what, "%s failed: %v", what, r.err)
	case !wasSent && notFinite.MatchString(r.err.Error()):
		in.find(finiteRewards, what, "the reward of %s, or another of its numbers, is not finite: %v", what, r.err)
	case l.bad || forbidden:
		if !in.faults[r.err.Error()] { // or else a good action breaks it the same way
			in.find(badActions, what, "a bad action broke the episode: %v", r.err)
		}
	default:
		in.faults[r.err.Error()] = true
		in.find(noFaults, what, "%s failed: %v", what, r.err)
	}
}

func (in *inspection) checkListing(l line, r reply) {
	if _, ok := r.Observation["tools"].([]any); !ok && !l.bad {
		in.find(fitsSchema, "listing", "the reply to list_tools has no list of tools")
	}
	for _, tool := range listedTools(r) {
		in.exercised[names] = true
		if isReserved(tool.Name) {
			in.find(names, tool.Name, "a tool has the reserved name %q", tool.Name)
		}
	}
}

func (in *inspection) checkResult(l line, r reply, afterEnd bool) {
	reward := *cmp.Or(r.Reward, new(0.0))
	if math.IsNaN(reward) || math.IsInf(reward, 0) {
		in.find(finiteRewards, l.Type, "the reward is %v", reward)
	}
	if l.Type == wire.TypeReset {
		in.mustFit("the reset's observation", in.schemas.resetObservation.validateResult(r.result))
		in.last[l.Session] = r.result
		return
	}

	if r.Reward != nil {
		in.exercised[finiteRewards] = true
	}
	in.mustFit("the observation", in.schemas.observation.validateResult(r.result))
	if afterEnd && reward != 0 {
		in.find(afterDone, "", "a step after done was paid %v", reward)
	} else if !afterEnd {
		in.last[l.Session] = r.result
	}
	if r.toolFailed() {
		return
	}
	if !l.bad {
		in.played, in.exercised[fitsSchema], in.exercised[noFaults] = true, true, true
	}
	if result, ok := r.Observation["result"].(object); ok && l.tool() != "" {
		if output, known := result["structured_content"]; known {
			in.mustFit("the result of "+l.tool(), in.schemas.outputs[l.tool()].validate(output))
		}
		if isReserved(l.tool()) {
			in.find(names, l.tool(), "a tool answers to the reserved name %q", l.tool())
		}
	}
}

// compare checks that the second reply of a pair is the same as the first.
func (in *inspection) compare(l line, r reply) {
	if r.fatal() || (l.bad && r.err == nil) { // a bad action that was taken is a step like any other
		in.comparing = false
	}
	if l.pair == 0 || !in.comparing {
		return
	}
	first, ok := in.pairs[l.pair]
	if !ok {
		in.pairs[l.pair] = r
		return
	}
	check := in.trace.check
	if l.Type == wire.TypeStep {
		in.exercised[check] = true
	}
	if d := difference("", comparedPart(l, first), comparedPart(l, r)); d != "" {
		in.find(check, repliesDiffer, "%s: %s", differenceMessages[check], d)
		in.comparing = false
	}
}

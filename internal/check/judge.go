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

// A subject tells findings apart: each is reported once, and shrinking must keep it.
type subject struct{ check, topic string }

// differs is the topic of twins with different replies.
const differs = "twins differ"

// A violation is a finding that has not been shrunk. at is the index of the line that shows it.
type violation struct {
	subject
	message string
	at      int
}

// notFinite matches the errors of reading NaN, Infinity or 1e999, which Python can send.
var notFinite = regexp.MustCompile(`NaN and Infinity|/reward".*out of range`)

var differenceMeans = map[string]string{
	determinism: "the same seed and actions gave another episode",
	isolation:   "another session changed the episode",
	resetClears: "the episode before the reset changed this one",
	badActions:  "a refused action changed the episode",
}

// A hearing goes through one trace.
type hearing struct {
	*checker
	trace      *trace
	at         int
	last       map[int]result // each session's latest observation
	twins      map[int]reply
	comparing  bool
	violations []violation
}

// judge returns what is wrong in a trace, and notes which checks it exercised.
func (c *checker) judge(t *trace) []violation {
	h := hearing{checker: c, trace: t, last: map[int]result{}, twins: map[int]reply{}, comparing: true}
	for i, l := range t.lines {
		h.at = i
		r := t.replies[i]
		late := l.Type == wire.TypeStep && h.last[l.Session].Done
		if late {
			c.exercised[afterDone] = true
		}
		switch {
		case r.err != nil:
			h.judgeError(l, r, late)
		case l.Type == wire.TypeState:
			h.mustFit("the state", c.schemas.state.validate(r.Observation))
		case l.listsTools():
			h.judgeListing(l, r)
		case l.Type != wire.TypeClose:
			h.judgeResult(l, r, late)
		}
		h.compare(l, r)
	}
	return h.violations
}

func (h *hearing) find(check, topic, format string, args ...any) {
	h.violations = append(h.violations, violation{subject{check, topic}, clip(fmt.Sprintf(format, args...), 600), h.at})
}

func (h *hearing) mustFit(what string, err error) {
	if err != nil {
		h.find(fitsSchema, what, "%s does not fit its schema: %v", what, err)
	}
}

func (h *hearing) judgeError(l line, r reply, late bool) {
	what := "the " + l.Type
	if tool := l.tool(); tool != "" {
		what = "the call of " + tool
	}
	var allowed, forbidden bool
	if l.Type == wire.TypeStep && !late {
		allowed, forbidden = h.schemas.legality(l, h.last[l.Session])
	}
	sent, wasSent := errors.AsType[*envcore.Error](r.err)
	switch {
	case r.refused() && allowed && !l.bad && sent.Code != envcore.CodeValidation:
		h.find(noFaults, what, "a move from legal_actions failed: %v", r.err)
	case r.refused() && l.Type == wire.TypeStep && (l.bad || !l.listsTools()):
	case wasSent && sent.Reason == envcore.ReasonBadReward:
		h.find(finiteRewards, what, "%s failed: %v", what, r.err)
	case !wasSent && notFinite.MatchString(r.err.Error()):
		h.find(finiteRewards, what, "the reward of %s, or another of its numbers, is not finite: %v", what, r.err)
	case l.bad || forbidden:
		if !h.faults[r.err.Error()] { // or else a good action breaks it the same way
			h.find(badActions, what, "a bad action broke the episode: %v", r.err)
		}
	default:
		h.faults[r.err.Error()] = true
		h.find(noFaults, what, "%s failed: %v", what, r.err)
	}
}

func (h *hearing) judgeListing(l line, r reply) {
	if _, ok := r.Observation["tools"].([]any); !ok && !l.bad {
		h.find(fitsSchema, "listing", "the reply to list_tools has no list of tools")
	}
	for _, tool := range listedTools(r) {
		h.exercised[names] = true
		if isReserved(tool.Name) {
			h.find(names, tool.Name, "a tool has the reserved name %q", tool.Name)
		}
	}
}

func (h *hearing) judgeResult(l line, r reply, late bool) {
	reward := *cmp.Or(r.Reward, new(0.0))
	if math.IsNaN(reward) || math.IsInf(reward, 0) {
		h.find(finiteRewards, l.Type, "the reward is %v", reward)
	}
	if l.Type == wire.TypeReset {
		h.mustFit("the reset's observation", h.schemas.resetObservation.validateResult(r.result))
		h.last[l.Session] = r.result
		return
	}

	if r.Reward != nil {
		h.exercised[finiteRewards] = true
	}
	h.mustFit("the observation", h.schemas.observation.validateResult(r.result))
	if late && reward != 0 {
		h.find(afterDone, "", "a step after done was paid %v", reward)
	} else if !late {
		h.last[l.Session] = r.result
	}
	if r.toolFailed() {
		return
	}
	if !l.bad {
		h.played, h.exercised[fitsSchema], h.exercised[noFaults] = true, true, true
	}
	if result, ok := r.Observation["result"].(object); ok && l.tool() != "" {
		if output, known := result["structured_content"]; known {
			h.mustFit("the result of "+l.tool(), h.schemas.outputs[l.tool()].validate(output))
		}
		if isReserved(l.tool()) {
			h.find(names, l.tool(), "a tool answers to the reserved name %q", l.tool())
		}
	}
}

// compare holds a reply against that of its twin.
func (h *hearing) compare(l line, r reply) {
	if r.broke() || (l.bad && r.err == nil) { // a bad action that was taken is a step like any other
		h.comparing = false
	}
	if l.twin == 0 || !h.comparing {
		return
	}
	first, ok := h.twins[l.twin]
	if !ok {
		h.twins[l.twin] = r
		return
	}
	check := h.trace.check
	if l.Type == wire.TypeStep {
		h.exercised[check] = true
	}
	if d := difference("", comparedPart(l, first), comparedPart(l, r)); d != "" {
		h.find(check, differs, "%s: %s", differenceMeans[check], d)
		h.comparing = false
	}
}

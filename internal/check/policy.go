package check

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
)

const maxSeen = 200

// identifier matches words such as order ids and e-mail addresses.
var identifier = regexp.MustCompile(`#?[\w.-]{0,30}[\d@][\w.@-]{0,30}\w`)

// A policy chooses the actions of one episode.
type policy struct {
	*checker
	generator    generator
	opening      []json.RawMessage
	triesIllegal bool // it sometimes ignores legal_actions
}

func (c *checker) newPolicy(episode int) *policy {
	p := &policy{checker: c, generator: generator{rand: c.rand}, triesIllegal: episode%2 == 1}
	if episode == 0 {
		p.opening = c.examples
	}
	return p
}

func (p *policy) next(last result) (action json.RawMessage) {
	p.remember(last.Metadata["prompt"])
	p.remember(last.Observation)
	if len(p.opening) > 0 {
		action, p.opening = p.opening[0], p.opening[1:]
		return action
	}
	if len(p.examples) > 0 && p.rand.IntN(2) == 0 {
		return pick(p.rand, p.examples)
	}
	own := p.schemas.plainActions
	if len(p.tools) > 0 && (len(own) == 0 || p.rand.IntN(2) == 0) {
		t := pick(p.rand, p.tools)
		return callAction(t.name, p.generator.arguments(t))
	}
	if legal := p.schemas.legalActions(last); len(legal) > 0 && (!p.triesIllegal || p.rand.IntN(3) > 0) {
		return encode(pick(p.rand, legal))
	}
	if len(own) == 0 {
		return callAction(unknownName, nil)
	}
	return encode(p.generator.sample(p.schemas.action, pick(p.rand, own)))
}

// remember collects the identifiers in a value, in an order that the seed can rely on.
func (p *policy) remember(value any) {
	switch v := value.(type) {
	case string:
		for _, word := range identifier.FindAllString(v, maxSeen) {
			if seen := &p.generator.seen; len(*seen) < maxSeen && !slices.Contains(*seen, word) {
				*seen = append(*seen, word)
			}
		}
	case []any:
		for _, item := range v {
			p.remember(item)
		}
	case object:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			if name != episodeID {
				p.remember(v[name])
			}
		}
	}
}

// legalActions turns an observation's legal_actions into actions. It leaves out
// any that the action schema refuses, since those must have meant something else.
func (s *schemas) legalActions(last result) (actions []object) {
	moves, _ := last.Observation["legal_actions"].([]any)
	field := s.moveField()
	for _, move := range moves {
		if action, ok := move.(object); ok && s.action.validate(action) == nil {
			actions = append(actions, action)
		} else if action := (object{field: move}); field != "" && s.action.validate(action) == nil {
			actions = append(actions, action)
		}
	}
	return actions
}

// legality says whether the last observation allows or forbids an action. It may do neither.
func (s *schemas) legality(l line, last result) (allowed, forbidden bool) {
	legal, fields := s.legalActions(last), l.fields()
	if len(legal) == 0 || l.tool() != "" {
		return false, false
	}
	allowed = slices.ContainsFunc(legal, func(action object) bool {
		for name, value := range action {
			if !bytes.Equal(encode(value), encode(fields[name])) {
				return false
			}
		}
		return true
	})
	return allowed, !allowed
}

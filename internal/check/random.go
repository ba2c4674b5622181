package check

import (
	"encoding/json"
	"math/rand/v2"

	"github.com/gymd-dev/gymd/envcore"
)

// A Random chooses tool calls as the checker does: arguments fit their schema, and reuse
// identifiers that it has seen. The same seed and observations give the same calls.
type Random struct{ policy policy }

// NewRandom returns a player of the tools, of which there must be one at least. If the only
// one takes an observation's legal_actions, it keeps to those.
func NewRandom(seed uint64, tools []envcore.ToolInfo) *Random {
	c := &checker{rand: rand.New(rand.NewPCG(seed, 0))}
	for _, info := range tools {
		c.tools = append(c.tools, tool{info.Name, c.schemas.compile(info.Name, info.InputSchema)})
	}
	if only := c.tools[0].input; len(tools) == 1 && only != nil {
		c.schemas.action = only
		c.schemas.plainActions = append(c.schemas.plainActions, only.follow(only.root))
	}
	return &Random{*c.newPolicy(0)}
}

// Next chooses a call, given the latest observation as decoded JSON or as text.
func (r *Random) Next(observation any) (name string, arguments json.RawMessage) {
	p := &r.policy
	p.remember(observation)
	fields, _ := observation.(object)
	t := pick(p.rand, p.tools)
	if legal := p.schemas.legalActions(result{Observation: fields}); len(legal) > 0 && p.schemas.action != nil {
		return t.name, encode(pick(p.rand, legal))
	}
	return t.name, encode(p.generator.arguments(t))
}

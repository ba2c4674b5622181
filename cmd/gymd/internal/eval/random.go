package eval

import (
	"context"
	"slices"

	"github.com/gymd-dev/gymd/cmd/gymd/internal/agent"
	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/check"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// A randomPolicy plays one episode with a random call in each round.
type randomPolicy struct {
	seed    uint64
	episode *episode
	player  *check.Random
}

func (p *randomPolicy) Start(_ string, _ []envcore.Message, tools []envcore.ToolInfo) agent.Conversation {
	if p.episode.style != ownTools {
		tools = slices.DeleteFunc(slices.Clone(tools), func(t envcore.ToolInfo) bool { return t.Name == observeTool })
	}
	p.player = check.NewRandom(p.seed, tools)
	return p
}

func (p *randomPolicy) Next(_ context.Context, answered []agent.Call) (agent.Round, error) {
	var seen any
	switch {
	case len(answered) > 0:
		if seen = decoded(answered[0].Output); p.episode.style != ownTools {
			view, _ := seen.(map[string]any)
			seen = view["observation"]
		}
	case p.episode.style != ownTools:
		seen = decoded(string(p.episode.observation))
	default:
		seen = p.episode.opening[len(p.episode.opening)-1].Content
	}
	tool, arguments := p.player.Next(seen)
	return agent.Round{Calls: []agent.Call{{Tool: tool, Arguments: string(arguments)}}}, nil
}

// decoded returns the value of JSON, and any other text as it is.
func decoded(text string) (value any) {
	if jsonx.Unmarshal([]byte(text), &value) != nil {
		return text
	}
	return value
}

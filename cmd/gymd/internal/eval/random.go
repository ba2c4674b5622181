package eval

import (
	"context"
	"slices"

	"github.com/gymd-dev/gymd/cmd/gymd/internal/agent"
	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/check"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// randomPolicy plays the episode with a random call in each round.
func (e *episode) randomPolicy(seed uint64) agent.Policy {
	return func(_ string, _ []envcore.Message, tools []envcore.ToolInfo) agent.Conversation {
		if e.style != ownTools {
			tools = slices.DeleteFunc(slices.Clone(tools), func(t envcore.ToolInfo) bool { return t.Name == observeTool })
		}
		player := check.NewRandom(seed, tools)
		return func(_ context.Context, answered []agent.Call) (agent.Round, error) {
			tool, arguments := player.Next(e.seen(answered))
			return agent.Round{Calls: []agent.Call{{Tool: tool, Arguments: string(arguments)}}}, nil
		}
	}
}

// seen returns the latest observation, or the output of a tool.
func (e *episode) seen(answered []agent.Call) any {
	switch hasTools := e.style == ownTools; {
	case len(answered) == 0 && hasTools:
		return e.opening[len(e.opening)-1].Content
	case len(answered) == 0:
		return decoded(string(e.observation))
	case hasTools:
		return decoded(answered[0].Output)
	}
	view, _ := decoded(answered[0].Output).(map[string]any)
	return view["observation"]
}

// decoded returns the value of JSON, and any other text as it is.
func decoded(text string) (value any) {
	if jsonx.Unmarshal([]byte(text), &value) != nil {
		return text
	}
	return value
}

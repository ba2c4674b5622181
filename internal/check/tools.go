package check

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
)

// reservedNames are the trainer's verbs, which an agent must not have.
var reservedNames = []string{"reset", "step", "state", "close"}

func isReserved(name string) bool { return slices.Contains(reservedNames, strings.ToLower(name)) }

type tool struct {
	name  string
	input *shape
}

func callAction(name string, arguments any) json.RawMessage {
	return encode(envcore.CallToolAction{ToolName: name, Arguments: arguments})
}

// discoverTools asks for the tools. Only those of a tool environment are played:
// any other lists none, or just observe and act, which wrap its own actions.
func (c *checker) discoverTools(ctx context.Context) error {
	list := listLine
	list.bad = !c.schemas.callsTools
	t, err := c.run(ctx, script{lines: []line{list}})
	if err != nil {
		return err
	}
	if t.replies[0].broke() && list.bad {
		return nil // playing finds the cause, and under the right name
	}
	c.examine(ctx, t)
	if c.schemas.callsTools {
		for _, info := range listedTools(t.replies[0]) {
			c.tools = append(c.tools, tool{info.Name, c.schemas.compile("the input schema of "+info.Name, info.InputSchema)})
		}
	}
	return nil
}

func listedTools(r reply) (tools []envcore.ToolInfo) {
	_ = json.Unmarshal(encode(r.Observation["tools"]), &tools) // the judge reports a listing with none
	return tools
}

package check

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
)

// reservedNames are the trainer's requests, which an agent must not have.
var reservedNames = []string{"reset", "step", "state", "close"}

func isReserved(name string) bool { return slices.Contains(reservedNames, strings.ToLower(name)) }

type tool struct {
	name  string
	input *compiledSchema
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
	if t.replies[0].fatal() && list.bad {
		return nil // the first episode meets the same failure, and reports it better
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
	_ = json.Unmarshal(encode(r.Observation["tools"]), &tools) // checkListing reports a listing with none
	return tools
}

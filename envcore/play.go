package envcore

import (
	"context"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/schema"
)

// playTools let an agent play an environment that has actions and no tools.
func playTools(kind *driver.Kind) []ToolDef {
	observation := kind.Observation.CloneSchemas()
	observation.Title = "Observation"
	output := &jsonschema.Schema{Type: "object", Required: []string{"observation", "done"}, Properties: properties{
		"observation": observation,
		"done":        {Type: "boolean", Description: "whether the episode is over"},
	}}
	noArguments := schema.MustDecoder[Empty]()

	observe := driver.Tool{
		Tool: mcp.Tool{
			Name: "observe", Description: "Look at the current observation. It changes nothing.",
			InputSchema: noArguments.Schema, OutputSchema: output, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
		},
		Run: func(ctx context.Context, arguments jsonx.Value) (driver.Reply, error) {
			if problems := noArguments.DecodeValue(arguments, new(Empty), nil); problems != nil {
				return driver.Reply{}, invalid(problems...)
			}
			return view(running[driver.Player](ctx).Observe()), nil
		},
	}
	act := driver.Tool{
		Tool: mcp.Tool{Name: "act", Description: "Take an action, and get the next observation.", InputSchema: kind.Action, OutputSchema: output},
		Run: func(ctx context.Context, arguments jsonx.Value) (driver.Reply, error) {
			observation, done, err := running[driver.Player](ctx).Act(arguments)
			if err != nil {
				return driver.Reply{}, err
			}
			return view(observation, done), nil
		},
	}
	return []ToolDef{toolDef(observe), toolDef(act)}
}

func view(observation []byte, done bool) driver.Reply {
	data := fmt.Appendf(nil, `{"observation":%s,"done":%t}`, observation, done)
	return driver.Reply{CallToolResult: textResult(string(data), data), Encoded: true}
}

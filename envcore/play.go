package envcore

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/schema"
)

// playTools let an agent play an environment that has actions and no tools.
func playTools(kind *driver.Kind) []ToolDef {
	observation := played(kind.Observation)
	if first := kind.ResetObservation; first != nil && !reflect.DeepEqual(first, kind.Observation) {
		observation = either(observation, played(first))
	}
	output := &jsonschema.Schema{Type: "object", Required: []string{"observation", "done"}, Properties: properties{
		"done": {Type: "boolean", Description: "whether the episode is over"},
	}}
	output.Properties["observation"] = nest(observation, output)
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
			observation, done := running(ctx).Observe()
			return view(ctx, observation, done)
		},
	}
	act := driver.Tool{
		Tool: mcp.Tool{Name: "act", Description: "Take an action, and get the next observation.", InputSchema: kind.Action, OutputSchema: output},
		Run: func(ctx context.Context, arguments jsonx.Value) (driver.Reply, error) {
			observation, done, err := running(ctx).Act(arguments)
			if err != nil {
				return driver.Reply{}, err
			}
			return view(ctx, observation, done)
		},
	}
	return []ToolDef{toolDef(observe), toolDef(act)}
}

// played returns an observation's schema without the members that an agent never gets in it.
func played(observation *jsonschema.Schema) *jsonschema.Schema {
	s := titled(observation, "Observation")
	withheld := func(name string) bool { return name == "reward" || name == "done" || name == "metadata" }
	maps.DeleteFunc(s.Properties, func(name string, _ *jsonschema.Schema) bool { return withheld(name) })
	s.Required = slices.DeleteFunc(slices.Clone(s.Required), withheld)
	return s
}

// view is the result of observe or act: the observation, and then an image if there is one.
func view(ctx context.Context, observation []byte, done bool) (driver.Reply, error) {
	data := fmt.Appendf(nil, `{"observation":%s,"done":%t}`, observation, done)
	result := textResult(string(data), data)
	frame, err := running(ctx).Frame()
	if frame != nil {
		result.Content = append(result.Content, &mcp.ImageContent{MIMEType: "image/png", Data: frame})
	}
	return driver.Reply{CallToolResult: result, Encoded: frame == nil}, err
}

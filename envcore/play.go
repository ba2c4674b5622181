package envcore

import (
	"context"
	"encoding/json"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/schema"
)

const actTool = "act"

// playTools let an agent play an environment that has actions and no tools.
func playTools[E Environment[A, O, S], A, O, S any](k *Kind, action *jsonschema.Schema) []ToolDef {
	observation := k.schemas.Observation.CloneSchemas()
	delete(observation.Properties, "metadata")
	output := &jsonschema.Schema{Type: "object", Required: []string{"observation", "done"}, Properties: properties{
		"observation": observation,
		"done":        {Type: "boolean", Description: "whether the episode is over"},
	}}
	noArguments := schema.MustDecoder[Empty]()

	observe := ToolDef{
		tool: mcp.Tool{
			Name: "observe", Description: "Look at the current observation. It changes nothing.",
			InputSchema: noArguments.Schema, OutputSchema: output, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
		},
		run: func(_ context.Context, c *call, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			if problems := noArguments.Decode(req.Params.Arguments, new(Empty), nil); problems != nil {
				return nil, invalid(problems...)
			}
			return view(c.episode.observation, c.atStepLimit()), nil
		},
	}
	act := ToolDef{
		tool: mcp.Tool{Name: actTool, Description: "Take an action, and get the next observation.", InputSchema: action, OutputSchema: output},
		run: func(_ context.Context, c *call, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			action, err := k.decode(req.Params.Arguments)
			if err != nil {
				return nil, err
			}
			res, err := c.instance.env.(E).Step(c, *action.(*A))
			if err != nil {
				return nil, fromAuthor(err)
			}
			if err := transform(c, &res); err != nil {
				return nil, err
			}
			observation, err := jsonx.Marshal(&res.Observation)
			if err != nil {
				return nil, fault(ReasonEncoding, "the observation has no JSON form: %v", err)
			}
			c.episode.observation = observation
			c.affect(func(e *effects) { *e = effectsOf(&res) })
			return view(observation, res.Done), nil
		},
	}
	return []ToolDef{observe, act}
}

// effectsOf hands all of a result but its observation on to the tool call that it is part of.
func effectsOf[O any](res *Result[O]) effects {
	e := effects{ended: res.Done, truncated: res.Truncated, endReason: res.EndReason}
	if res.Reward != nil {
		e.reward, e.rewarded = *res.Reward, true
	}
	for key, value := range res.Metadata {
		e.setMetadata(key, value)
	}
	return e
}

func view(observation []byte, done bool) *mcp.CallToolResult {
	data := append([]byte(`{"observation":`), observation...)
	if done {
		data = append(data, `,"done":true}`...)
	} else {
		data = append(data, `,"done":false}`...)
	}
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(data)}}, StructuredContent: json.RawMessage(data)}
}

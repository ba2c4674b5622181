package agent

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/mcpconn"
	"github.com/gymd-dev/gymd/internal/test/agenttest"
)

const idOrName = `{"type":"object","properties":{"id":{"type":"integer"},"name":true},"oneOf":[{"required":["id"]},{"required":["name"]}]}`

var adaptedSchemas = map[string]string{
	`true`:   `{"properties":{},"type":"object"}`,
	idOrName: `{"properties":{"id":{"type":"integer"},"name":{}},"type":"object"}`,

	`{"properties":{"z":{"type":["array","null"]},"never":false,"a":{"anyOf":[true,{"type":"array","items":[{}]}],"additionalProperties":false}}}`: `{"properties":{"z":{"type":["array","null"],"items":{}},"a":{"anyOf":[{},{"type":"array","items":{}}],"additionalProperties":false}},"type":"object"}`,

	`{"properties":{"items":{"default":{"type":"array"},"enum":[true]}}}`: `{"properties":{"items":{"default":{"type":"array"},"enum":[true]}},"type":"object"}`,

	`{"anyOf":[{"properties":{"op":{"const":1},"x":{}},"required":["op","x"]},{"properties":{"op":{"const":2},"y":{"$ref":"#/anyOf/0/properties/x"}},"required":["op"]}]}`: `{"properties":{"op":{"anyOf":[{"const":1},{"const":2}]},"x":{},"y":{}},"required":["op"],"type":"object"}`,

	`{"allOf":[{"$ref":"#/$defs/a.b"},{"required":["y"]}],"$defs":{"a.b":{"$ref":"#/$defs/a.b","properties":{"x":{}},"required":["x"]}}}`: `{"$defs":{"a.b":{"$ref":"#/$defs/a.b","properties":{"x":{}},"required":["x"]}},"properties":{"x":{}},"required":["x","y"],"type":"object"}`,
}

func adapted(t *testing.T, schema string) gjson.Result {
	data, err := jsonx.Marshal(function(envcore.ToolInfo{Name: "t", InputSchema: []byte(schema)}))
	require.NoError(t, err)
	return gjson.GetBytes(data, "parameters")
}

func TestSchemasAreAdaptedInTheirOrder(t *testing.T) {
	for schema, want := range adaptedSchemas {
		assert.Equal(t, want, adapted(t, schema).Raw)
	}
}

func TestACallIsCheckedAgainstTheOriginalSchema(t *testing.T) {
	server := mcp.NewServer(&mcp.Implementation{Name: "people"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "find", Description: "Find one.", InputSchema: json.RawMessage(idOrName)},
		func(context.Context, *mcp.CallToolRequest, map[string]any) (*mcp.CallToolResult, any, error) {
			return nil, nil, nil
		})
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	defer web.Close()
	source, err := Dial(t.Context(), mcpconn.Config{URL: web.URL}, nil, time.Minute)
	require.NoError(t, err)
	defer source.Close()
	tools, err := source.Tools(t.Context())
	require.NoError(t, err)

	endpoint := agenttest.Serve(t, agenttest.Replies(agenttest.Calling("find", `{"id":1,"name":"a"}`), agenttest.Calling("find", `{"id":1}`)))
	model, err := NewModel(Config{Sampling: Sampling{Model: "m", BaseURL: endpoint.URL, API: Chat}})
	require.NoError(t, err)
	defer model.Close()
	result, err := Run(t.Context(), model.Start, Job{Prompt: []envcore.Message{{Role: "user", Content: "Go."}}, Tools: tools, Toolbox: source, Limits: Limits{2, 2}})
	require.NoError(t, err)
	assert.Contains(t, result.Trace[0].Calls[0].Output, "oneOf")
	assert.Empty(t, result.Trace[1].Calls[0].Error)
	assert.Equal(t, "Find one.\n\nThe arguments must also fit this JSON Schema: "+`{"oneOf":[{"required":["id"]},{"required":["name"]}]}`,
		gjson.Get(endpoint.Requests()[0].Body, "tools.0.function.description").Str)
}

// FuzzSchema checks that any JSON becomes parameters that endpoints take.
func FuzzSchema(f *testing.F) {
	for schema := range adaptedSchemas {
		f.Add(schema)
	}
	f.Fuzz(func(t *testing.T, schema string) {
		if jsonx.Screen([]byte(schema)) != nil || jsonx.Valid([]byte(schema)) != nil {
			return
		}
		parameters := adapted(t, schema).Map()
		require.Equal(t, "object", parameters["type"].Str)
		for _, property := range parameters["properties"].Map() {
			require.True(t, property.IsObject())
		}
		for _, keyword := range notAtTheTop {
			require.NotContains(t, parameters, keyword)
		}
	})
}

package agent_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/cmd/gymd/internal/agent"
	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/mount"
	"github.com/gymd-dev/gymd/internal/mcpconn"
	"github.com/gymd-dev/gymd/internal/test/agenttest"
)

// dialResults serves a tool for each result with the SDK, and gives them to the fixture.
func dialResults(t *testing.T, f *fixture, approve mount.Approver, results map[string]*mcp.CallToolResult) {
	server := mcp.NewServer(&mcp.Implementation{Name: "results"}, nil)
	for name, result := range results {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)},
			func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) { return new(*result), nil })
	}
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(web.Close)
	source, err := agent.Dial(t.Context(), mcpconn.Config{URL: web.URL}, approve, time.Minute)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, source.Close()) })
	f.job.Toolbox = source
	f.job.Tools, err = source.Tools(t.Context())
	require.NoError(t, err)
}

func TestAModelReadsEveryKindOfContent(t *testing.T) {
	f := newFixture(t, agent.Chat)
	dialResults(t, f, nil, map[string]*mcp.CallToolResult{
		"mixed": {Content: []mcp.Content{
			&mcp.TextContent{Text: "A chart:"},
			&mcp.ImageContent{MIMEType: "image/png", Data: make([]byte, 3000)},
			&mcp.ImageContent{MIMEType: "image/svg+xml", Data: make([]byte, 2)},
			&mcp.AudioContent{MIMEType: "audio/wav", Data: make([]byte, 5)},
			&mcp.ResourceLink{URI: "file:///a", Name: "a"},
			&mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "file:///b", Text: "inside"}},
			&mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "file:///c", Blob: make([]byte, 7)}},
		}},
		"structured": {StructuredContent: json.RawMessage(`{"id":9007199254740993}`), Meta: mcp.Meta{"private": "note"}},
		"empty":      {},
		"failed":     {IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: "no such file"}}},
	})
	all := calls{{Name: "mixed"}, {Name: "structured"}, {Name: "empty"}, {Name: "failed"}, {Name: "missing"}, {Name: "empty", Arguments: "{"}}
	result, err := f.run(reply{Calls: all}, reply{})
	require.NoError(t, err)
	assert.Equal(t, []string{
		"A chart:\n[image: image/png, 3000 bytes]\n[image not shown: image/svg+xml, 2 bytes]\n[audio not shown: audio/wav, 5 bytes]\n[link to file:///a: a]\n" +
			"[resource file:///b]\ninside\n[resource file:///c not shown: unknown type, 7 bytes]",
		`{"id":9007199254740993}`,
		`{"ok":true}`,
	}, f.lastRequest().Outputs[:3])
	assert.Equal(t, []string{"", "", "", envcore.ToolExecutionError, envcore.ToolInvalidArgs, envcore.ToolInvalidArgs}, failures(result.Trace[0]))
}

func TestACallThatIsNotApprovedDoesNotRun(t *testing.T) {
	f := newFixture(t, agent.Chat)
	approve := func(_ context.Context, r mount.ApprovalRequest) (bool, error) {
		return r.Tool == "fs.read" && string(r.Arguments) == `{"path":"public"}`, nil
	}
	dialResults(t, f, approve, map[string]*mcp.CallToolResult{"fs.read": {Content: []mcp.Content{&mcp.TextContent{Text: "contents"}}}})
	_, err := f.run(agenttest.Calling("fs_read", `{"path":"private"}`), agenttest.Calling("fs_read", `{"path":"public"}`), reply{})
	require.NoError(t, err)
	outputs := f.lastRequest().Outputs
	assert.Contains(t, outputs[0], `"kind":"denied"`)
	assert.Equal(t, "contents", outputs[1])
}

func TestWhatAGymdServerBlamesOnItselfIsNotTheModelsFailure(t *testing.T) {
	server := mcp.NewServer(&mcp.Implementation{Name: "refusing"}, nil)
	server.AddTool(&mcp.Tool{Name: "refuse", InputSchema: json.RawMessage(`{"type":"object"}`)},
		func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "no", Data: r.Params.Arguments}
		})
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	defer web.Close()
	source, err := agent.Dial(t.Context(), mcpconn.Config{URL: web.URL}, nil, time.Minute)
	require.NoError(t, err)
	defer source.Close()
	for data, endsTheRun := range map[string]bool{
		`{"code":"EXECUTION_ERROR","reason":"panic","fault":true}`:         true,
		`{"code":"CAPACITY_REACHED","reason":"busy","fault":false}`:        true,
		`{"code":"SESSION_ERROR","reason":"","fault":false}`:               true,
		`{"code":"EXECUTION_ERROR","reason":"episode_done","fault":false}`: false,
		`{"code":7}`: false,
	} {
		out, err := source.Call(t.Context(), "refuse", data)
		assert.Equal(t, endsTheRun, err != nil, data)
		assert.Equal(t, !endsTheRun, out.Failure != nil, data)
	}
}

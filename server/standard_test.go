package server_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/test/testenv"
	"github.com/gymd-dev/gymd/server"
)

type object = map[string]any

const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`

// connect opens the SDK's client. Revision 2024-11-05 gets the SSE transport, and "" the SDK's default.
func (r *rig) connect(url, revision string, opts *mcp.ClientOptions) *mcp.ClientSession {
	r.t.Helper()
	var transport mcp.Transport = &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: r.http, MaxRetries: -1}
	if revision == "2024-11-05" {
		transport = &mcp.SSEClientTransport{Endpoint: url, HTTPClient: r.http}
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, opts).Connect(r.t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	require.NoError(r.t, err)
	r.t.Cleanup(func() { _ = session.Close() })
	return session
}

func callTool(t *testing.T, session *mcp.ClientSession, name string, arguments object) *mcp.CallToolResult {
	t.Helper()
	res, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments})
	require.NoError(t, err)
	return res
}

func text(res *mcp.CallToolResult) string { return res.Content[0].(*mcp.TextContent).Text }

// post sends one message as a Streamable HTTP client would, and unwraps a reply that comes as an event.
func (r *rig) post(path, body string, headers ...string) response {
	r.t.Helper()
	res := r.request("POST "+path, body, append([]string{"Content-Type", "application/json", "Accept", "application/json, text/event-stream"}, headers...)...)
	if _, data, ok := strings.Cut(string(res.doc), "\ndata: "); ok {
		res.doc = doc(data)
	}
	return res
}

func TestEachClientKeepsItsOwnStateUnderEveryRevision(t *testing.T) {
	r := start(t, server.Config{Mode: envcore.Production})
	for _, revision := range append(mcp.SupportedProtocolVersions(), "") {
		own := r.connect(r.url+"/mcp", revision, nil)
		shared := r.connect(r.rpc("openenv/session/create", "{}").text("result.agent_url"), revision, nil)
		for _, want := range []string{"2", "4"} {
			assert.Equal(t, want, text(callTool(t, own, "add", object{"n": 2})), revision)
			assert.Equal(t, want, text(callTool(t, shared, "add", object{"n": 2})), revision)
		}
		if revision == "" {
			revision = "2026-07-28"
		}
		assert.Equal(t, revision, shared.InitializeResult().ProtocolVersion)
		assert.Equal(t, min(revision, "2025-11-25"), own.InitializeResult().ProtocolVersion)
	}
	assert.Equal(t, "2026-07-28", r.connect(r.url+"/echo/mcp", "", nil).InitializeResult().ProtocolVersion, "a stateless environment needs no handle")
	assert.Equal(t, "1", text(callTool(t, r.connect(r.url+"/lab/mcp/sse", "2024-11-05", nil), "add", object{"n": 1})))
}

func TestStandardErrors(t *testing.T) {
	r := start(t, server.Config{MaxMessageBytes: 1000, MaxSessions: 1})
	assert.NotNil(t, r.post("/mcp", rpc("initialize", `"bad"`)).at("error"), "and it must not keep the only slot")
	inSession := []string{"Mcp-Session-Id", r.post("/mcp", initialize).header.Get("Mcp-Session-Id"), "Mcp-Protocol-Version", "2025-11-25"}
	modern := rpc("tools/list", `{"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}`)
	for _, c := range []struct {
		body    string
		headers []string
		status  int
		code    any
	}{
		{`{"jsonrpc":`, inSession, 400, -32700},
		{`{"jsonrpc":"1.0","id":1,"method":"ping"}`, inSession, 400, -32600},
		{`[` + rpc("ping", "{}") + `]`, inSession, 400, -32600},
		{rpc("reset", "{}"), inSession, 200, -32601},
		{`{"jsonrpc":"2.0","id":1,"method":"tools/call"}`, inSession, 200, -32602},
		{rpc("tools/call", `{"name":"nope"}`), inSession, 200, -32602},
		{rpc("tools/call", `{"name":7}`), inSession, 200, -32602},
		{initialize, inSession, 200, -32600},
		{strings.Repeat(" ", 1001), inSession, 413, nil},
		{rpc("ping", "{}"), []string{inSession[0], inSession[1], inSession[2], "1999-01-01"}, 400, -32600},
		{rpc("tools/list", "{}"), inSession[2:], 400, -32600},
		{rpc("tools/list", "{}"), []string{"Mcp-Session-Id", "other"}, 404, -32000},
		{modern, []string{"Mcp-Protocol-Version", "2026-07-28"}, 400, -32022},
		{initialize, nil, 503, -32000},
	} {
		res := r.post("/mcp", c.body, c.headers...)
		assert.Equal(t, c.status, res.status, c.body)
		assert.EqualValues(t, c.code, res.at("error.code"), c.body)
	}
	assert.Contains(t, r.post("/mcp", modern).at("error.message"), "agent_url")
	assert.Equal(t, true, r.post("/mcp", rpc("tools/call", `{"name":"add","arguments":null}`), inSession...).at("result.isError"))
	assert.EqualValues(t, 1, r.post("/mcp", rpc("tools/call", `{"name":"add","arguments":{"n":1}}`), inSession...).at("result.structuredContent.result"))

	assert.Equal(t, 204, r.request("DELETE /mcp", "", inSession...).status)
	assert.Equal(t, 404, r.post("/mcp", rpc("ping", "{}"), inSession...).status)
	assert.True(t, r.hasRoom())
}

func TestStandardSessionsExpireEvenWithAStreamOpen(t *testing.T) {
	for _, revision := range []string{"2024-11-05", "2025-11-25"} {
		synctest.Test(t, func(t *testing.T) {
			r := startOnPipes(t, server.Config{MaxSessions: 1})
			session := r.connect(r.url+"/mcp", revision, nil)
			callTool(t, session, "add", object{"n": 1})
			assert.False(t, r.hasRoom())
			used := time.Now()
			<-r.Closed
			assert.Equal(t, server.DefaultIdleTimeout, time.Since(used))
			_, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "peek"})
			require.Error(t, err, "it must not get a new instance")
			assert.True(t, r.hasRoom())
		})
	}
}

func TestProgressAndCancellation(t *testing.T) {
	r := start(t, server.Config{})
	for _, revision := range []string{"2024-11-05", "2025-11-25", "2026-07-28"} {
		ctx, cancel := context.WithCancel(t.Context())
		url := r.rpc("openenv/session/create", "{}").text("result.agent_url")
		session := r.connect(url, revision, &mcp.ClientOptions{
			ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) {
				assert.Equal(t, "waiting", req.Params.Message)
				cancel()
			},
		})
		params := &mcp.CallToolParams{Name: "wait"}
		params.SetProgressToken("p")
		_, err := session.CallTool(ctx, params)
		require.ErrorIs(t, err, context.Canceled)
		assert.Equal(t, "1", text(callTool(t, session, "add", object{"n": 1})), "the tool has stopped, and the episode goes on")
	}
}

func TestAnAuthorsOwnServer(t *testing.T) {
	type totaller interface{ Total() int }
	r := start(t, server.Config{Mode: envcore.Production}, func(s *envcore.Spec) {
		own := mcp.NewServer(&mcp.Implementation{Name: "own"}, nil)
		own.AddResource(&mcp.Resource{URI: "lab://total", Name: "total"}, func(ctx context.Context, _ *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			env, _ := envcore.Instance[totaller](ctx)
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: fmt.Sprint(env.Total())}}}, nil
		})
		own.AddPrompt(&mcp.Prompt{Name: "broken"}, func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) { panic(testenv.Secret) })
		s.Tools, s.Server = s.Tools[:1], func(envcore.Mode) *mcp.Server { return own }
	})
	a, b := r.connect(r.url+"/mcp", "", nil), r.connect(r.url+"/mcp", "", nil)
	callTool(t, a, "add", object{"n": 3})
	for session, want := range map[*mcp.ClientSession]string{a: "3", b: "0"} {
		res, err := session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "lab://total"})
		require.NoError(t, err)
		assert.Equal(t, want, res.Contents[0].Text)
	}
	_, err := a.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "broken"})
	require.ErrorContains(t, err, "the environment failed (panic)")

	var sawInstance []bool
	own := r.Kind.MCPServer(envcore.Production)
	own.AddTool(&mcp.Tool{Name: "RESET", InputSchema: object{"type": "object"}}, nil)
	own.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if _, ok := envcore.Instance[totaller](ctx); method == "tools/call" {
				sawInstance = append(sawInstance, ok)
			}
			return next(ctx, method, req)
		}
	})
	_, err = b.CallTool(t.Context(), &mcp.CallToolParams{Name: "RESET"})
	var refused *jsonrpc.Error
	require.ErrorAs(t, err, &refused)
	assert.EqualValues(t, jsonrpc.CodeInvalidParams, refused.Code)
	listing, err := b.ListTools(t.Context(), nil)
	require.NoError(t, err)
	assert.Len(t, listing.Tools, 1)
	callTool(t, b, "add", object{"n": 1})
	assert.Equal(t, []bool{true}, sawInstance, "late middleware runs once, inside the step")
}

func TestSSESurvivesBadMessages(t *testing.T) {
	r := start(t, server.Config{MaxSessions: 1})
	res, err := r.http.Get(r.url + "/mcp/sse")
	require.NoError(t, err)
	defer res.Body.Close()
	lines := bufio.NewScanner(res.Body)
	event := func() doc {
		for lines.Scan() {
			if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok {
				return doc(data)
			}
		}
		return ""
	}
	endpoint := string(event())
	assert.EqualValues(t, -32700, r.post(endpoint, "{").at("error.code"))
	for _, c := range [][2]string{{rpc("tools/list", "{}"), "-32600"}, {initialize, "<nil>"}, {rpc("nope", "{}"), "-32601"}} {
		require.Equal(t, http.StatusAccepted, r.post(endpoint, c[0]).status)
		assert.Equal(t, c[1], event().text("error.code"))
	}
	require.Equal(t, http.StatusAccepted, r.post(endpoint, rpc("tools/call", `{"name":"wait"}`)).status)
	<-r.Blocked
	require.NoError(t, res.Body.Close())
	<-r.Closed
	assert.True(t, r.hasRoom())
}

func TestStdioSurvivesBadLinesAndAnswersAllItRead(t *testing.T) {
	r := start(t, server.Config{Mode: envcore.Production, MaxMessageBytes: 5000})
	in := strings.Join([]string{
		"not json", "", `{"id":3}`, strings.Repeat("x", 20000), initialize + "\r", rpc("tools/call", `{"name":"add","arguments":{"n":2}}`),
	}, "\n")
	out := new(strings.Builder)
	require.NoError(t, r.server.ServeStdio(t.Context(), strings.NewReader(in), out))
	var got []string
	for line := range strings.Lines(out.String()) {
		got = append(got, doc(line).text("error.code")+" "+doc(line).text("result.structuredContent.result"))
	}
	assert.Equal(t, []string{"-32700 <nil>", "-32600 <nil>", "-32600 <nil>", "<nil> <nil>", "<nil> 2"}, got)
	<-r.Closed
}

func FuzzStdio(f *testing.F) {
	f.Add(initialize + "\n" + rpc("tools/call", `{"name":"add","arguments":{"n":"2"},"_meta":{"progressToken":1}}`))
	lab := testenv.New(f, func(s *envcore.Spec) { s.Tools = s.Tools[:3] })
	s, err := server.New(server.Config{Mode: envcore.Production}, lab.Kind)
	require.NoError(f, err)
	defer s.Close()
	f.Fuzz(func(t *testing.T, in string) {
		replies, out := io.Pipe()
		go func() { out.CloseWithError(s.ServeStdio(t.Context(), strings.NewReader(in), out)) }()
		all, err := io.ReadAll(replies)
		require.NoError(t, err)
		for line := range strings.Lines(string(all)) {
			require.True(t, strings.HasPrefix(line, `{"jsonrpc":"2.0"`), line)
		}
	})
}

func TestAnAuthorsSessionIDsMayHaveDots(t *testing.T) {
	for _, replica := range []string{"", "a"} {
		r := start(t, server.Config{Mode: envcore.Production, Replica: replica}, func(s *envcore.Spec) {
			own := mcp.NewServer(&mcp.Implementation{Name: "own"}, &mcp.ServerOptions{GetSessionID: func() string { return "a.b.c" }})
			s.Tools, s.Server = s.Tools[:1], func(envcore.Mode) *mcp.Server { return own }
		})
		agent := r.connect(r.url+"/mcp", "2025-06-18", nil)
		callTool(t, agent, "add", object{"n": 1})
		assert.Equal(t, "2", text(callTool(t, agent, "add", object{"n": 1})))
		require.NoError(t, agent.Close())
	}
}

package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/version"
	"github.com/gymd-dev/gymd/internal/wire"
)

// DialMCP opens a session of standard MCP with any server. endpoint is the whole URL, such
// as http://127.0.0.1:8000/mcp or an agent_url. A path that ends in /sse gets the SSE
// transport, and any other Streamable HTTP. ctx limits the connecting only.
func DialMCP(ctx context.Context, endpoint string, opts ...Option) (*Tools, error) {
	u, err := url.Parse(endpoint)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, errors.New("the MCP server's URL must look like http://127.0.0.1:8000/mcp")
	}
	s := newSettings(opts)
	m := &mcpTools{http: s.httpClient()}
	httpClient := *m.http
	httpClient.Transport = withHeaders{m.http.Transport, u.Host, s.header}
	var transport mcp.Transport = &mcp.StreamableClientTransport{Endpoint: endpoint, HTTPClient: &httpClient, DisableStandaloneSSE: true}
	if strings.HasSuffix(u.Path, "/sse") {
		transport = &mcp.SSEClientTransport{Endpoint: endpoint, HTTPClient: &httpClient}
	}

	// The SSE stream lives as long as the context that opened it.
	lifetime, cancel := context.WithCancel(context.WithoutCancel(ctx))
	m.cancel = cancel
	defer context.AfterFunc(ctx, cancel)()
	m.session, err = mcp.NewClient(&mcp.Implementation{Name: "gymd", Version: version.String()}, nil).Connect(lifetime, transport, nil)
	if err != nil {
		m.disconnect()
		return nil, errors.Join(ctx.Err(), fromSDK(err))
	}
	return &Tools{m}, nil
}

// withHeaders adds the caller's headers to requests for one host. An SSE server can name another.
type withHeaders struct {
	next   http.RoundTripper
	host   string
	header http.Header
}

func (t withHeaders) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Host == t.host {
		req = req.Clone(req.Context())
		for name, values := range t.header {
			req.Header[name] = values
		}
	}
	res, err := t.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	switch res.StatusCode { // of these the SDK would keep only the status text
	case http.StatusUnauthorized, http.StatusForbidden:
		defer res.Body.Close()
		return nil, statusError(res)
	case http.StatusNotFound, http.StatusServiceUnavailable:
		defer res.Body.Close()
		body, _ := io.ReadAll(io.LimitReader(res.Body, 64<<10)) // the status is enough
		var refusal struct {
			Error wire.RPCError `json:"error"`
		}
		if jsonx.Unmarshal(body, &refusal) == nil && refusal.Error.Data != nil && refusal.Error.Data.Code != "" {
			return nil, typedError(&refusal.Error)
		}
		replay := *res
		replay.Body = io.NopCloser(bytes.NewReader(body))
		return &replay, nil
	}
	return res, nil
}

type mcpTools struct {
	session *mcp.ClientSession
	http    *http.Client
	cancel  context.CancelFunc
}

func (m *mcpTools) list(ctx context.Context) ([]envcore.ToolInfo, error) {
	var tools []envcore.ToolInfo
	for tool, err := range m.session.Tools(ctx, nil) {
		if err != nil {
			return nil, fromSDK(err)
		}
		schema, err := jsonx.Marshal(tool.InputSchema)
		if err != nil {
			return nil, err
		}
		tools = append(tools, envcore.ToolInfo{Name: tool.Name, Description: tool.Description, InputSchema: schema})
	}
	return tools, nil
}

func (m *mcpTools) call(ctx context.Context, name string, arguments any) (*envcore.ToolResult, error) {
	encoded, err := jsonx.Marshal(arguments)
	if err != nil {
		return nil, fmt.Errorf("encoding the arguments: %w", err)
	}
	if jsonx.Absent(encoded) {
		encoded = []byte("{}")
	}
	res, err := m.session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(encoded)})
	if err != nil {
		return nil, fromSDK(err)
	}
	if res.IsError {
		failure := &envcore.ToolError{Type: envcore.ToolExecutionError, Message: (&envcore.ToolResult{Content: res.Content}).Text()}
		if typ, ok := res.Meta["gymd/error_type"].(string); ok {
			failure.Type = typ
		} else if res.Meta["gymd/episode_ended"] == true {
			return nil, &envcore.Error{Code: envcore.CodeExecution, Reason: envcore.ReasonEpisodeDone, Message: failure.Message}
		}
		return nil, failure
	}
	encoded, err = jsonx.Marshal(map[string]any{"content": res.Content, "structured_content": res.StructuredContent, "meta": res.Meta, "data": bareValue(res)})
	if err != nil {
		return nil, err
	}
	result := new(envcore.ToolResult)
	return result, result.UnmarshalJSON(encoded)
}

// bareValue undoes the {"result":...} around a value that is not an object. An object
// that really has just that member is told apart by its text, which is its own JSON.
func bareValue(res *mcp.CallToolResult) any {
	object, _ := res.StructuredContent.(map[string]any)
	value, ok := object["result"]
	if !ok || len(object) != 1 {
		return res.StructuredContent
	}
	if len(res.Content) > 0 {
		var fromText any
		if text, ok := res.Content[0].(*mcp.TextContent); ok && json.Unmarshal([]byte(text.Text), &fromText) == nil && reflect.DeepEqual(fromText, res.StructuredContent) {
			return object
		}
	}
	return value
}

func (m *mcpTools) close() error {
	defer m.disconnect()
	return unlessGone(m.session.Close())
}

func (m *mcpTools) disconnect() {
	m.cancel()
	m.http.CloseIdleConnections()
}

// fromSDK gives an error that a gymd server sent the type that it has on other transports.
func fromSDK(err error) error {
	if rpc, ok := errors.AsType[*jsonrpc.Error](err); ok {
		var data wire.RPCErrorData
		if jsonx.Unmarshal(rpc.Data, &data) == nil && (data.Code != "" || data.ErrorType != "") {
			return typedError(&wire.RPCError{Message: rpc.Message, Data: &data})
		}
	}
	return err
}

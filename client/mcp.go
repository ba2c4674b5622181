package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/mcpconn"
	"github.com/gymd-dev/gymd/internal/wire"
)

// DialMCP opens a session of standard MCP with any server. endpoint is the whole URL, such as
// http://127.0.0.1:8000/mcp or an agent_url. Whether it has Streamable HTTP or SSE is detected.
// ctx limits the connecting only.
func DialMCP(ctx context.Context, endpoint string, opts ...Option) (*Tools, error) {
	s := newSettings(opts)
	conn, err := mcpconn.Dial(ctx, mcpconn.Config{URL: endpoint, Header: s.header, TLS: s.tls, Refusal: mcpRefusal})
	if err != nil {
		return nil, fromSDK(err)
	}
	return &Tools{&mcpTools{conn}}, nil
}

// mcpRefusal gives a gymd server's refusals the types that they have on other transports.
func mcpRefusal(status int, body []byte) error {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return statusError(status, bytes.NewReader(body))
	case http.StatusNotFound, http.StatusServiceUnavailable:
		var refusal struct {
			Error wire.RPCError `json:"error"`
		}
		if jsonx.Unmarshal(body, &refusal) == nil && refusal.Error.Data != nil && refusal.Error.Data.Code != "" {
			return typedError(&refusal.Error)
		}
	}
	return nil
}

type mcpTools struct{ conn *mcpconn.Conn }

func (m *mcpTools) list(ctx context.Context) ([]envcore.ToolInfo, error) {
	listed, err := m.conn.Tools(ctx)
	if err != nil {
		return nil, fromSDK(err)
	}
	return wire.ToolInfos(listed)
}

func (m *mcpTools) call(ctx context.Context, name string, arguments any) (*envcore.ToolResult, error) {
	encoded, err := jsonx.Marshal(arguments)
	if err != nil {
		return nil, fmt.Errorf("encoding the arguments: %w", err)
	}
	res, err := m.conn.Call(ctx, name, encoded)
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

func (m *mcpTools) close() error { return unlessGone(m.conn.Close()) }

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

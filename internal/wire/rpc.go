package wire

import (
	"bytes"
	"fmt"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// The methods of OpenEnv's dialect of MCP, which is JSON-RPC with no handshake.
const (
	MethodCreateSession = "openenv/session/create"
	MethodCloseSession  = "openenv/session/close"
	MethodListTools     = "tools/list"
	MethodCallTool      = "tools/call"
)

// JSON-RPC's error codes.
const (
	RPCParseError     = -32700
	RPCInvalidRequest = -32600
	RPCUnknownMethod  = -32601
	RPCInvalidParams  = -32602
	RPCInternalError  = -32603
	RPCServerError    = -32000
)

// An RPCRequest is a JSON-RPC request, with the params that the dialect knows as raw JSON.
type RPCRequest struct {
	ID              []byte
	Method          string
	Name, SessionID []byte
	Arguments       jsonx.Value
	Version         string // the revision of MCP in params._meta, which only modern clients send
}

// An RPCError is the error of a JSON-RPC response.
type RPCError struct {
	Code    int           `json:"code"`
	Message string        `json:"message"`
	Data    *RPCErrorData `json:"data,omitempty"`
}

// RPCErrorData lets a client rebuild a typed error: a tool's if ErrorType is set, else an envcore.Error.
type RPCErrorData struct {
	ErrorType         string            `json:"error_type,omitempty"`
	Code              envcore.ErrorCode `json:"code,omitempty"`
	Reason            string            `json:"reason,omitempty"`
	Fault             bool              `json:"fault,omitempty"`
	ActiveSessions    int               `json:"active_sessions,omitempty"`
	MaxSessions       int               `json:"max_sessions,omitempty"`
	RetryAfterSeconds float64           `json:"retry_after_s,omitempty"`

	// These come with MCP's error for a revision that is not supported.
	Supported []string `json:"supported,omitempty"`
	Requested string   `json:"requested,omitempty"`
}

// RPCErrorf returns an error with no data.
func RPCErrorf(code int, format string, args ...any) *RPCError {
	return &RPCError{Code: code, Message: fmt.Sprintf(format, args...)}
}

// ParseRPC reads a request. With an error it still returns the id and method, if they were readable.
func ParseRPC(data []byte) (RPCRequest, *RPCError) {
	var req RPCRequest
	var version, id, method, unknown []byte
	var params jsonx.Value
	err := ParseObject(data, func(name []byte, value jsonx.Value) {
		switch string(name) {
		case "jsonrpc":
			version = value.Text
		case "id":
			id = value.Text
		case "method":
			method = value.Text
		case "params":
			params = value
		default:
			unknown = name
		}
	})
	if err != nil && err.Code == envcore.CodeInvalidJSON {
		return req, RPCErrorf(RPCParseError, "%s", err.Message)
	} else if err != nil {
		return req, RPCErrorf(RPCInvalidRequest, "a request must be one JSON object")
	}
	if kind := jsonx.Kind(id); kind == '"' || kind == '0' {
		req.ID = id
	}
	req.Method = jsonx.String(method)
	if jsonx.Kind(params.Text) == '{' {
		_ = params.Members(req.setParam) // the syntax is checked
	}
	switch {
	case string(version) != `"2.0"`:
		return req, RPCErrorf(RPCInvalidRequest, `jsonrpc must be "2.0"`)
	case req.ID == nil && !jsonx.Absent(id):
		return req, RPCErrorf(RPCInvalidRequest, "id must be a string or a number")
	case req.Method == "":
		return req, RPCErrorf(RPCInvalidRequest, "method must be a string such as %q", MethodListTools)
	case jsonx.Kind(params.Text) != '{' && !jsonx.Absent(params.Text):
		return req, RPCErrorf(RPCInvalidRequest, "params must be an object")
	case unknown != nil:
		return req, RPCErrorf(RPCInvalidRequest, "unknown field %.60q; the fields are jsonrpc, id, method, params", unknown)
	}
	return req, nil
}

func (r *RPCRequest) setParam(name []byte, param jsonx.Value) {
	value := param.Text
	if jsonx.Absent(value) {
		return
	}
	switch string(name) {
	case "name":
		r.Name = value
	case "arguments":
		r.Arguments = param
	case "session_id":
		r.SessionID = value
	case "_meta":
		r.Version = jsonx.String(jsonx.Member(value, "io.modelcontextprotocol/protocolVersion")) // the SDK refuses a _meta that is no object
	}
}

// AppendRPCResponse appends a response with an error, or else with a result that is already JSON.
func AppendRPCResponse(dst, id, result []byte, failure *RPCError) []byte {
	if failure == nil {
		return append(append(OpenRPCResult(dst, id), result...), '}')
	}
	encoded, _ := jsonx.Marshal(failure) // only strings and numbers
	return append(append(append(openRPCResponse(dst, id), `,"error":`...), encoded...), '}')
}

// OpenRPCResult appends a response up to its result. The caller appends that and a closing brace.
func OpenRPCResult(dst, id []byte) []byte { return append(openRPCResponse(dst, id), `,"result":`...) }

const rpcResponseStart = `{"jsonrpc":"2.0","id":`

// IsRPCResponse reports whether data starts as [AppendRPCResponse] would start it.
func IsRPCResponse(data []byte) bool { return bytes.HasPrefix(data, []byte(rpcResponseStart)) }

func openRPCResponse(dst, id []byte) []byte {
	if id == nil {
		id = []byte("null")
	}
	return append(append(dst, rpcResponseStart...), id...)
}

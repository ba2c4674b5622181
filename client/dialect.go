package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
)

// closeTimeout bounds the request that ends a session over HTTP.
const closeTimeout = 5 * time.Second

// DialTools opens a session on /mcp of the server at baseURL, in OpenEnv's dialect.
// It works in both modes. ctx limits the connecting only.
func DialTools(ctx context.Context, baseURL string, opts ...Option) (*Tools, error) {
	base, err := wire.BaseURL(baseURL, "/mcp")
	if err != nil {
		return nil, err
	}
	s := newSettings(opts)
	s.header.Set("Content-Type", "application/json")
	d := &dialectTools{url: wire.RouteURL(*base, "/mcp").String(), header: s.header, http: s.httpClient(), busyWindow: s.busyWindow}
	var created rpcParams
	if err := d.post(ctx, wire.MethodCreateSession, rpcParams{}, &created); err != nil || created.SessionID == "" {
		d.http.CloseIdleConnections()
		return nil, cmp.Or(err, errors.New("the server made no session"))
	}
	d.sessionID = created.SessionID
	return &Tools{d}, nil
}

// dialectTools posts bare JSON-RPC.
type dialectTools struct {
	url        string
	header     http.Header
	http       *http.Client
	busyWindow time.Duration
	sessionID  string
	lastID     atomic.Int64
	closed     atomic.Bool
}

type rpcParams struct {
	SessionID string `json:"session_id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments any    `json:"arguments,omitempty"`
}

func (d *dialectTools) list(ctx context.Context) ([]envcore.ToolInfo, error) {
	var result struct {
		Tools []struct {
			Name        string          `json:"name"`
			Description string          `json:"description"`
			InputSchema json.RawMessage `json:"inputSchema"`
		} `json:"tools"`
	}
	if err := d.post(ctx, wire.MethodListTools, rpcParams{SessionID: d.sessionID}, &result); err != nil {
		return nil, err
	}
	tools := make([]envcore.ToolInfo, len(result.Tools))
	for i, tool := range result.Tools {
		tools[i] = envcore.ToolInfo(tool)
	}
	return tools, nil
}

func (d *dialectTools) call(ctx context.Context, name string, arguments any) (*envcore.ToolResult, error) {
	result := new(envcore.ToolResult)
	if err := d.post(ctx, wire.MethodCallTool, rpcParams{d.sessionID, name, arguments}, result); err != nil {
		return nil, err
	}
	return result, nil
}

func (d *dialectTools) close() error {
	if d.closed.Swap(true) {
		return nil
	}
	defer d.http.CloseIdleConnections()
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	return unlessGone(d.post(ctx, wire.MethodCloseSession, rpcParams{SessionID: d.sessionID}, new(rpcParams)))
}

func (d *dialectTools) post(ctx context.Context, method string, params rpcParams, result any) error {
	return retry(ctx, nil, d.busyWindow, whileBusy, func() error { return d.postOnce(ctx, method, params, result) })
}

func (d *dialectTools) postOnce(ctx context.Context, method string, params rpcParams, result any) error {
	id := d.lastID.Add(1)
	body, err := jsonx.Marshal(map[string]any{"jsonrpc": "2.0", "id": id, "method": method, "params": params})
	if err != nil {
		return fmt.Errorf("encoding the arguments: %w", err)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, d.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header = d.header.Clone()
	res, err := d.http.Do(req)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK && res.StatusCode != http.StatusServiceUnavailable { // a busy server's error comes with 503
		return statusError(res.StatusCode, res.Body)
	}
	if body, err = io.ReadAll(res.Body); err != nil {
		return err
	}
	var response struct {
		ID     int64           `json:"id"`
		Result json.RawMessage `json:"result"`
		Error  *wire.RPCError  `json:"error"`
	}
	switch err := jsonx.Unmarshal(body, &response); {
	case res.StatusCode != http.StatusOK && (err != nil || response.Error == nil):
		return statusError(res.StatusCode, bytes.NewReader(body))
	case err != nil:
		return fmt.Errorf("reading the response to %s: %w", method, err)
	case response.Error != nil:
		return typedError(response.Error)
	case response.ID != id || jsonx.Absent(response.Result):
		return fmt.Errorf("the response to %s has no result for its id", method)
	}
	return jsonx.Unmarshal(response.Result, result)
}

// typedError rebuilds a tool's error or the server's. OpenEnv's errors don't say
// which they are, so they are never passed off as the policy's doing.
func typedError(rpc *wire.RPCError) error {
	e := &envcore.Error{Code: envcore.CodeExecution, Message: rpc.Message}
	data := rpc.Data
	switch {
	case data == nil:
		return e
	case data.ErrorType != "":
		return &envcore.ToolError{Type: data.ErrorType, Message: rpc.Message}
	case data.Code != "":
		e.Code = data.Code
	case data.MaxSessions > 0:
		e.Code = envcore.CodeCapacity
	}
	e.Reason, e.Fault, e.ActiveSessions, e.MaxSessions = data.Reason, data.Fault, data.ActiveSessions, data.MaxSessions
	e.RetryAfterSeconds = data.RetryAfterSeconds
	return e
}

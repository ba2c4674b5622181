package server

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/gorilla/websocket"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/wire"
)

const (
	mcpSessionHeader = "Mcp-Session-Id"
	mcpVersionHeader = "Mcp-Protocol-Version"

	// firstModern is the first revision of MCP that has no initialize and no sessions.
	firstModern = "2026-07-28"
)

// An mcpRequest is a request to /mcp or below, with what decides who answers it.
type mcpRequest struct {
	*http.Request
	body     message // whoever has read it releases it
	rpc      wire.RPCRequest
	rpcError *wire.RPCError
	shared   *grant // set if the URL has a handle
}

func (c caller) readMCP(w http.ResponseWriter, r *http.Request) (req mcpRequest, ok bool) {
	req.Request = r
	if r.Method != http.MethodPost {
		return req, true
	}
	if req.body, ok = c.readBody(w, r); ok {
		req.rpc, req.rpcError = wire.ParseRPC(req.body.data)
	}
	if ok && req.isStream() && req.body.claim != nil { // it would hold the budget for as long as it is open
		req.body.release()
		writeRPCError(w, http.StatusRequestEntityTooLarge, req.rpc.ID, wire.RPCErrorf(wire.RPCInvalidRequest, "a subscription must be smaller than 64 KiB"))
		return req, false
	}
	return req, ok
}

func (r *mcpRequest) version() string { return max(r.Header.Get(mcpVersionHeader), r.rpc.Version) }

func (r *mcpRequest) usesSSE() bool {
	if r.Method == http.MethodPost {
		return r.URL.RawQuery != "" && r.URL.Query().Has("sessionid")
	}
	return r.Method == http.MethodGet && r.Header.Get(mcpSessionHeader) == "" && strings.Contains(r.Header.Get("Accept"), "text/event-stream")
}

// inDialect tells OpenEnv's dialect from standard MCP. The order of its questions is in docs/protocol.md.
func (r *mcpRequest) inDialect() bool {
	if r.Method != http.MethodPost {
		return false
	}
	if strings.HasPrefix(r.rpc.Method, "openenv/") || r.rpc.SessionID != nil {
		return true
	}
	return r.version() == "" && !r.usesSSE() && r.Header.Get(mcpSessionHeader) == "" && r.rpc.Method != "initialize"
}

func (c caller) serveMCP(w http.ResponseWriter, r *http.Request) {
	if websocket.IsWebSocketUpgrade(r) {
		if slices.Contains(websocket.Subprotocols(r), "mcp") {
			writeDetail(w, http.StatusBadRequest, "standard MCP is served over Streamable HTTP at this URL, not over a WebSocket")
		} else {
			serveSocket(c, w, r, dialectProtocol{})
		}
		return
	}
	req, ok := c.readMCP(w, r)
	if !ok {
		return
	}
	defer func() { req.body.release() }()
	if !req.inDialect() {
		c.serveStandard(w, &req)
		return
	}
	if owner := c.peers.ownerOf(sessionIDIn(req.rpc)); owner != nil && req.rpcError == nil {
		owner.forward(w, r, io.NopCloser(bytes.NewReader(req.body.data)), &req.rpc)
		return
	}
	buf := getBuffer()
	defer buf.put()
	d := dialect{caller: c}
	if req.rpc.Method == wire.MethodCreateSession {
		d.handlePrefix = handlePrefix(r)
	}
	buf.b = d.answer(context.WithoutCancel(r.Context()), buf.b, req.rpc, req.rpcError)
	c.writeResult(w, buf.b)
}

// serveMCPEvents is /mcp/sse, for clients that are told the SSE transport by its path.
func (c caller) serveMCPEvents(w http.ResponseWriter, r *http.Request) {
	if req, ok := c.readMCP(w, r); ok {
		defer func() { req.body.release() }()
		c.serveSSE(w, &req)
	}
}

func (c caller) serveHandle(w http.ResponseWriter, r *http.Request) {
	req, ok := c.readMCP(w, r)
	if !ok {
		return
	}
	defer func() { req.body.release() }()
	var refused *envcore.Error
	if req.shared, refused = c.sessions.acquireHandle(r.PathValue("handle")); refused != nil {
		refuseStandard(w, req.rpc.ID, refused)
		return
	}
	c.environment = req.shared.session.env
	if req.isStream() { // an open stream is not use, or the session would never expire
		c.sessions.release(req.shared.session)
	} else {
		defer c.sessions.release(req.shared.session)
	}
	c.serveStandard(w, &req)
}

// isStream reports whether the response stays open for as long as the client likes.
func (r *mcpRequest) isStream() bool {
	return r.Method == http.MethodGet || r.rpc.Method == "subscriptions/listen"
}

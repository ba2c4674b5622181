// Package agent serves /mcp and stdio: standard MCP through the SDK, and OpenEnv's dialect of it.
// No reply may hold a reward, metadata, or the text of a fault.
package agent

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
	"github.com/gymd-dev/gymd/server/internal/httpx"
	"github.com/gymd-dev/gymd/server/internal/memory"
	"github.com/gymd-dev/gymd/server/internal/replica"
	"github.com/gymd-dev/gymd/server/internal/session"
	"github.com/gymd-dev/gymd/server/internal/socket"
)

const (
	mcpVersionHeader = "Mcp-Protocol-Version"
	// firstModern is the first revision of MCP that has no initialize and no sessions.
	firstModern = "2026-07-28"
)

// A Handler serves the agents' routes, for the environments that AddEnv has been given.
type Handler struct {
	Sessions      *session.Table
	Sockets       *socket.Server
	Peers         *replica.Peers
	Budget        *memory.Budget
	IdleTimeout   time.Duration
	Logger        *slog.Logger
	WithoutTokens func(http.Header) http.Header // returns the headers that an author's code may read

	sdk map[*session.Env]streamable
}

// An mcpRequest is a request to /mcp or below, with what decides who answers it.
type mcpRequest struct {
	*http.Request
	body      memory.Message // whoever has read it releases it
	rpc       wire.RPCRequest
	malformed *wire.RPCError
	shared    *session.Access // set if the URL has a handle
}

// read reports false if it has replied.
func (r *mcpRequest) read(budget *memory.Budget, w http.ResponseWriter) (ok bool) {
	if r.Method != http.MethodPost {
		return true
	}
	if r.body, ok = httpx.ReadBody(budget, w, r.Request); ok {
		r.rpc, r.malformed = wire.ParseRPC(r.body.Data)
	}
	if ok && r.isStream() && r.body.Reservation != nil { // it would hold the budget for as long as it is open
		httpx.WriteRPCError(w, http.StatusRequestEntityTooLarge, r.rpc.ID, wire.RPCErrorf(wire.RPCInvalidRequest, "a subscription must be smaller than 64 KiB"))
		return false
	}
	return ok
}

func (r *mcpRequest) version() string { return max(r.Header.Get(mcpVersionHeader), r.rpc.Version) }

func (r *mcpRequest) usesSSE() bool {
	if r.Method == http.MethodPost {
		return r.URL.RawQuery != "" && r.URL.Query().Has("sessionid")
	}
	return r.Method == http.MethodGet && r.Header.Get(httpx.MCPSessionHeader) == "" && strings.Contains(r.Header.Get("Accept"), "text/event-stream")
}

// inDialect tells OpenEnv's dialect from standard MCP. The order of its questions is in docs/protocol.md.
func (r *mcpRequest) inDialect() bool {
	if r.Method != http.MethodPost {
		return false
	}
	if strings.HasPrefix(r.rpc.Method, "openenv/") || r.rpc.SessionID != nil {
		return true
	}
	return r.version() == "" && !r.usesSSE() && r.Header.Get(httpx.MCPSessionHeader) == "" && r.rpc.Method != "initialize"
}

// Serve serves /mcp, /mcp/sse, and an agent_url, which is /mcp/{handle}. Each may end with a slash.
func (h *Handler) Serve(c session.Caller, w http.ResponseWriter, r *http.Request) {
	route := strings.TrimSuffix(r.Pattern, "/{$}")
	atRoot := strings.HasSuffix(route, "/mcp")
	if atRoot && websocket.IsWebSocketUpgrade(r) {
		if slices.Contains(websocket.Subprotocols(r), "mcp") {
			httpx.WriteDetail(w, http.StatusBadRequest, "standard MCP is served over Streamable HTTP at this URL, not over a WebSocket")
		} else {
			h.Sockets.Serve(c, w, r, dialectProtocol{h})
		}
		return
	}
	req := &mcpRequest{Request: r}
	defer func() { req.body.Release() }()
	switch {
	case !req.read(h.Budget, w):
	case atRoot && req.inDialect():
		h.serveDialect(c, w, req)
	case atRoot:
		h.serveStandard(c, w, req)
	case strings.HasSuffix(route, "/sse"): // for clients that are told the transport by its path
		h.serveSSE(c, w, req)
	default:
		h.serveHandle(c, w, req)
	}
}

func (h *Handler) serveDialect(c session.Caller, w http.ResponseWriter, r *mcpRequest) {
	if owner := h.Peers.OwnerOf(jsonx.String(r.rpc.SessionID)); owner != nil && r.malformed == nil {
		owner.Forward(w, r.Request, r.body.Data, new(r.rpc))
		return
	}
	buf := memory.GetBuffer()
	defer buf.Put()
	d := dialect{sessions: h.Sessions, caller: c, timeout: h.Peers.ForwardedTimeout(c, r.Request)}
	if r.rpc.Method == wire.MethodCreateSession {
		d.handlePrefix = httpx.HandlePrefix(r.Request)
	}
	var failure *wire.RPCError
	buf.B, failure = d.answer(context.WithoutCancel(r.Context()), buf.B, r.rpc, r.malformed)
	if failure != nil && failure.Data != nil && failure.Data.Reason == envcore.ReasonBusy {
		httpx.WriteJSON(w, httpx.Unavailable(w), buf.B)
	} else {
		httpx.WriteResult(h.Budget, w, buf.B)
	}
}

func (h *Handler) serveHandle(c session.Caller, w http.ResponseWriter, r *mcpRequest) {
	var refused *envcore.Error
	if r.shared, refused = h.Sessions.AcquireHandle(r.PathValue("handle")); refused != nil {
		httpx.RefuseMCP(w, r.rpc.ID, refused)
		return
	}
	c.Env = r.shared.Session.Env
	if r.isStream() { // an open stream is not use, or the session would never expire
		h.Sessions.Release(r.shared.Session)
	} else {
		defer h.Sessions.Release(r.shared.Session)
	}
	h.serveStandard(c, w, r)
}

// isStream reports whether the response stays open for as long as the client likes.
func (r *mcpRequest) isStream() bool {
	return r.Method == http.MethodGet || r.rpc.Method == "subscriptions/listen"
}

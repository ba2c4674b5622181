package agent

import (
	"fmt"
	"net/http"

	"github.com/gymd-dev/gymd/internal/wire"
	"github.com/gymd-dev/gymd/server/internal/httpx"
	"github.com/gymd-dev/gymd/server/internal/memory"
	"github.com/gymd-dev/gymd/server/internal/session"
)

// serveSSE is the transport of MCP 2024-11-05: a GET opens a stream of replies, whose
// first event says where to POST.
func (h *Handler) serveSSE(c session.Caller, w http.ResponseWriter, r *mcpRequest) {
	if r.Method == http.MethodGet {
		h.openEvents(c, w, r)
		return
	}
	if !r.usesSSE() { // a client that probes for Streamable HTTP falls back on this
		w.Header().Set("Allow", http.MethodGet)
		httpx.WriteDetail(w, http.StatusMethodNotAllowed, "this URL has the SSE transport, which starts with a GET; /mcp has Streamable HTTP")
		return
	}
	c.Env.MCPServer()
	mcpSession := h.Sessions.AcquireMCP(c, r.URL.Query().Get("sessionid"), r.shared)
	if mcpSession == nil || mcpSession.Stream == nil {
		if mcpSession != nil {
			h.Sessions.Release(mcpSession.Access.Session)
		}
		refuseUnknownSession(w, r)
		return
	}
	events := mcpSession.Stream.(*stream)
	defer func() {
		go func() { // the session is in use until the call has its reply
			if !r.isStream() {
				<-events.answered()
			}
			h.Sessions.Release(mcpSession.Access.Session)
		}()
	}()
	body := r.body
	r.body.Reservation = nil // the call outlives this request
	switch err := events.deliver(r.Context(), body, h.WithoutTokens(r.Header)); {
	case err == nil:
		w.WriteHeader(http.StatusAccepted)
	case err.Code == wire.RPCServerError:
		httpx.WriteRPCError(w, http.StatusTooManyRequests, r.rpc.ID, err)
	default:
		httpx.WriteRPCError(w, http.StatusBadRequest, r.rpc.ID, err)
	}
}

func (h *Handler) openEvents(c session.Caller, w http.ResponseWriter, r *mcpRequest) {
	access := r.shared
	if access == nil {
		if access = h.openOwnSession(c, w, r, session.FromMCP); access == nil {
			return
		}
		h.Sessions.Release(access.Session)
	}
	out := &memory.Writer{Budget: h.Budget, Cut: func() { httpx.SetWriteDeadline(w, 0) }}
	event := func(name string, data []byte) error {
		httpx.SetWriteDeadline(w, h.IdleTimeout)
		out.Begin(len(data))
		defer out.End()
		if _, err := fmt.Fprintf(w, "event: %s\ndata: %s\n\n", name, data); err != nil {
			return err
		}
		return http.NewResponseController(w).Flush()
	}
	events := newStream(h.Sessions.NewID(), func(data []byte) error { return event("message", data) })
	events.writer = out
	mcpSession := h.Sessions.AddMCP(access, events.id, events)
	defer h.Sessions.EndMCP(mcpSession)
	defer func() {
		_ = events.Close()
		events.writing.Lock() // nothing may write to w once this handler returns
		defer events.writing.Unlock()
	}()

	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-cache")
	if event("endpoint", []byte(httpx.ClientURL(r.Request).EscapedPath()+"?sessionid="+events.id)) != nil {
		return
	}
	if _, err := c.Env.MCPServer().Connect(access.Agent.Context(r.Context()), legacyOnly{events}, nil); err != nil {
		h.Logger.Error("starting an MCP session failed", "error", err)
		return
	}
	select {
	case <-r.Context().Done():
	case <-mcpSession.Context.Done():
	case <-events.closed:
	}
}

// legacyOnly keeps the SDK from offering revisions that have no SSE transport.
type legacyOnly struct{ *stream }

func (legacyOnly) SupportsProtocolVersion(version string) bool { return version < firstModern }

package server

import (
	"fmt"
	"net/http"

	"github.com/gymd-dev/gymd/internal/wire"
)

// serveSSE is the transport of MCP 2024-11-05: a GET opens a stream of replies, whose
// first event says where to POST.
func (c caller) serveSSE(w http.ResponseWriter, r *mcpRequest) {
	if r.Method == http.MethodGet {
		c.openEvents(w, r)
		return
	}
	if !r.usesSSE() { // a client that probes for Streamable HTTP falls back on this
		w.Header().Set("Allow", http.MethodGet)
		writeDetail(w, http.StatusMethodNotAllowed, "this URL has the SSE transport, which starts with a GET; /mcp has Streamable HTTP")
		return
	}
	c.mcpServer()
	l := c.sessions.acquireLink(c, r.URL.Query().Get("sessionid"), r.shared)
	if l != nil {
		defer c.sessions.release(l.grant.session)
	}
	if l == nil || l.stream == nil {
		refuseUnknownLink(w, r)
		return
	}
	body := r.body
	r.body.claim = nil // the call outlives this request
	switch err := l.stream.deliver(r.Context(), body, c.withoutTokens(r.Header)); {
	case err == nil:
		w.WriteHeader(http.StatusAccepted)
	case err.Code == wire.RPCServerError:
		writeRPCError(w, http.StatusTooManyRequests, r.rpc.ID, err)
	default:
		writeRPCError(w, http.StatusBadRequest, r.rpc.ID, err)
	}
}

func (c caller) openEvents(w http.ResponseWriter, r *mcpRequest) {
	g := r.shared
	if g == nil {
		if g = c.openOwnSession(w, r, fromMCP); g == nil {
			return
		}
		c.sessions.release(g.session)
	}
	out := &outlet{budget: c.budget, cut: func() { setWriteDeadline(w, 0) }}
	event := func(name string, data []byte) error {
		setWriteDeadline(w, c.config.IdleTimeout)
		out.begin(len(data))
		defer out.end()
		if _, err := fmt.Fprintf(w, "event: %s\ndata: %s\n\n", name, data); err != nil {
			return err
		}
		return http.NewResponseController(w).Flush()
	}
	events := newStream(c.sessions.newID(), func(data []byte) error { return event("message", data) })
	events.outlet = out
	l := c.sessions.addLink(g, events.id, events)
	defer c.sessions.dropLink(l)
	defer func() {
		_ = events.Close()
		events.writing.Lock() // nothing may write to w once this handler returns
		defer events.writing.Unlock()
	}()

	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-cache")
	if event("endpoint", []byte(clientPath(r.Request)+"?sessionid="+events.id)) != nil {
		return
	}
	if _, err := c.mcpServer().Connect(g.agent.Context(r.Context()), legacyOnly{events}, nil); err != nil {
		c.config.Logger.Error("starting an MCP session failed", "error", err)
		return
	}
	select {
	case <-r.Context().Done():
	case <-l.ctx.Done():
	case <-events.closed:
	}
}

// legacyOnly keeps the SDK from offering revisions that have no SSE transport.
type legacyOnly struct{ *stream }

func (legacyOnly) SupportsProtocolVersion(version string) bool { return version < firstModern }

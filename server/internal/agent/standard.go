package agent

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/wire"
	"github.com/gymd-dev/gymd/server/internal/httpx"
	"github.com/gymd-dev/gymd/server/internal/memory"
	"github.com/gymd-dev/gymd/server/internal/session"
)

func (h *Handler) serveStandard(c session.Caller, w http.ResponseWriter, r *mcpRequest) {
	id := r.Header.Get(httpx.MCPSessionHeader)
	switch {
	case r.malformed != nil && r.malformed.Code == wire.RPCParseError:
		httpx.WriteRPCError(w, http.StatusBadRequest, nil, r.malformed)
	case r.version() >= firstModern && (id == "" || r.rpc.Version != ""):
		h.serveModern(c, w, r)
	case r.usesSSE():
		h.serveSSE(c, w, r)
	case id != "":
		h.serveInSession(c, w, r, id)
	case r.rpc.Method == "initialize":
		h.serveInitialize(c, w, r)
	default:
		httpx.WriteRPCError(w, http.StatusBadRequest, r.rpc.ID, wire.RPCErrorf(wire.RPCInvalidRequest,
			"there is no %s header: POST initialize first, and send back the id that it returns", httpx.MCPSessionHeader))
	}
}

// serveModern serves a request that belongs to no MCP session. Without a handle it would get
// a new instance, which is right only for a stateless environment.
func (h *Handler) serveModern(c session.Caller, w http.ResponseWriter, r *mcpRequest) {
	access := r.shared
	if access == nil && !c.Env.Spec.Stateless {
		older := slices.DeleteFunc(mcp.SupportedProtocolVersions(), func(v string) bool { return v >= firstModern })
		httpx.WriteRPCError(w, http.StatusBadRequest, r.rpc.ID, &wire.RPCError{
			Code: mcp.CodeUnsupportedProtocolVersion,
			Data: &wire.RPCErrorData{Supported: older, Requested: fmt.Sprintf("%.40s", r.version())},
			Message: fmt.Sprintf("%s keeps state, which needs a handle since MCP %s: POST the method %s to this URL and connect "+
				"to the agent_url that it returns, or use an older revision", c.Env.Spec.Name, firstModern, wire.MethodCreateSession),
		})
		return
	}
	if access == nil {
		if access = h.openOwnSession(c, w, r, session.Temporary); access == nil {
			return
		}
		defer h.Sessions.Release(access.Session)
	}
	ctx := access.Agent.Context(r.Context())
	if r.isStream() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, h.IdleTimeout)
		defer cancel()
		defer context.AfterFunc(access.Context, cancel)()
	}
	h.callSDK(ctx, c, h.sdk[c.Env].stateless, w, r, nil)
}

func (h *Handler) serveInitialize(c session.Caller, w http.ResponseWriter, r *mcpRequest) {
	access := r.shared
	if access == nil {
		if access = h.openOwnSession(c, w, r, session.FromMCP); access == nil {
			return
		}
		defer h.Sessions.Release(access.Session)
	}
	// The MCP session must exist before the client learns its id.
	var mcpSession *session.MCPSession
	h.callSDK(access.Agent.Context(r.Context()), c, h.sdk[c.Env].stateful, w, r, func() {
		if id := w.Header().Get(httpx.MCPSessionHeader); id != "" {
			mcpSession = h.Sessions.AddMCP(access, h.Sessions.Qualify(id), nil)
			w.Header().Set(httpx.MCPSessionHeader, mcpSession.ID)
			context.AfterFunc(mcpSession.Context, func() { h.sdk[c.Env].ask(http.MethodDelete, id) })
		}
	})
	switch {
	case mcpSession != nil && !h.sdk[c.Env].hasSession(h.Sessions.Unqualify(mcpSession.ID)): // initialize failed
		h.Sessions.EndMCP(mcpSession)
	case mcpSession == nil && r.shared == nil:
		h.Sessions.End(access.Session)
	}
}

func (h *Handler) serveInSession(c session.Caller, w http.ResponseWriter, r *mcpRequest, id string) {
	mcpSession := h.Sessions.AcquireMCP(c, id, r.shared)
	if mcpSession == nil {
		refuseUnknownSession(w, r)
		return
	}
	if r.isStream() {
		h.Sessions.Release(mcpSession.Access.Session)
	} else {
		defer h.Sessions.Release(mcpSession.Access.Session)
	}
	switch {
	case r.Method == http.MethodDelete:
		h.Sessions.EndMCP(mcpSession)
		w.WriteHeader(http.StatusNoContent)
	case r.rpc.Method == "initialize":
		httpx.WriteRPCError(w, http.StatusOK, r.rpc.ID, wire.RPCErrorf(wire.RPCInvalidRequest, "this session is initialized: leave out %s to open another", httpx.MCPSessionHeader))
	default:
		h.callSDK(r.Context(), c, h.sdk[c.Env].stateful, w, r, nil)
	}
}

func refuseUnknownSession(w http.ResponseWriter, r *mcpRequest) {
	httpx.RefuseMCP(w, r.rpc.ID, session.Error("there is no such MCP session: it was closed, was idle for too long, or its server has restarted"))
}

// openOwnSession opens a session for a client that has no handle. If it can't, it replies and returns nil.
func (h *Handler) openOwnSession(c session.Caller, w http.ResponseWriter, r *mcpRequest, from session.Source) *session.Access {
	access, err := h.Sessions.OpenForAgent(c, from)
	if err != nil {
		httpx.RefuseMCP(w, r.rpc.ID, err)
	}
	return access
}

// streamable holds the SDK's two handlers of Streamable HTTP. Only a stateless one
// serves modern revisions, and only a stateful one keeps the sessions of older ones.
type streamable struct{ stateful, stateless http.Handler }

// AddEnv makes the handler serve an environment. It must come before the first request.
func (h *Handler) AddEnv(env *session.Env) {
	handler := func(stateless bool) http.Handler {
		return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return env.MCPServer() }, &mcp.StreamableHTTPOptions{
			Stateless: stateless, PropagateRequestCancellation: true,
			DisableLocalhostProtection: true, MaxRequestBodyBytes: -1, // gymd has checked both
		})
	}
	if h.sdk == nil {
		h.sdk = map[*session.Env]streamable{}
	}
	h.sdk[env] = streamable{handler(false), handler(true)}
}

// hasSession posts an empty body, which gets 400 in a session and 404 in none.
func (s streamable) hasSession(id string) bool {
	return s.ask(http.MethodPost, id) != http.StatusNotFound
}

// ask sends a request as a client would, since the SDK's handler keeps its sessions to itself.
func (s streamable) ask(method, id string) (status int) {
	w := &statusRecorder{header: http.Header{}}
	s.stateful.ServeHTTP(w, &http.Request{Method: method, Body: http.NoBody, Header: http.Header{
		httpx.MCPSessionHeader: {id}, "Content-Type": httpx.JSONContentType, "Accept": {"*/*"},
	}})
	return w.status
}

// callSDK hands a request whose body has been read to the SDK.
func (h *Handler) callSDK(ctx context.Context, c session.Caller, sdk http.Handler, w http.ResponseWriter, r *mcpRequest, beforeReply func()) {
	req := r.WithContext(ctx)
	req.Body, req.Header = io.NopCloser(bytes.NewReader(r.body.Data)), h.WithoutTokens(r.Header)
	qualified := r.Header.Get(httpx.MCPSessionHeader)
	if id := h.Sessions.Unqualify(qualified); id != qualified {
		req.Header = req.Header.Clone()
		req.Header.Set(httpx.MCPSessionHeader, id)
	}
	c.Env.MCPServer()
	out := &sdkWriter{TimedWriter: httpx.TimedWriter{ResponseWriter: w, Timeout: h.IdleTimeout}, budget: h.Budget, beforeReply: beforeReply}
	sdk.ServeHTTP(out, req)
	out.finish(r)
}

// An sdkWriter carries the SDK's response. It turns the SDK's plain-text refusals into
// the JSON-RPC errors that MCP names.
type sdkWriter struct {
	httpx.TimedWriter
	budget      *memory.Budget
	beforeReply func() // optional; runs once, before the client can see anything

	status  int // set while a refusal is held back
	refusal []byte
}

func (w *sdkWriter) start() {
	if before := w.beforeReply; before != nil {
		w.beforeReply = nil
		before()
	}
}

func (w *sdkWriter) WriteHeader(status int) {
	w.start()
	if status >= http.StatusBadRequest && strings.HasPrefix(w.Header().Get("Content-Type"), "text/plain") {
		w.status = status
		return
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *sdkWriter) Write(data []byte) (int, error) {
	w.start()
	if w.status != 0 {
		w.refusal = append(w.refusal, data...)
		return len(data), nil
	}
	defer httpx.ReserveReply(w.budget, w.ResponseWriter, data).Release()
	return w.TimedWriter.Write(data)
}

func (w *sdkWriter) Flush() {
	w.start()
	_ = http.NewResponseController(w.ResponseWriter).Flush() // the next write reports it
}

// finish sends a refusal that was held back. The SDK gives these no type, so
// TestStandardErrors pins the words.
func (w *sdkWriter) finish(r *mcpRequest) {
	w.start()
	if w.status == 0 {
		return
	}
	status, err := w.status, wire.RPCErrorf(wire.RPCInvalidRequest, "%.300s", bytes.TrimSpace(w.refusal))
	if r.rpc.ID != nil && r.malformed == nil {
		if strings.HasPrefix(err.Message, "JSON RPC not handled") {
			status, err = http.StatusOK, wire.RPCErrorf(wire.RPCUnknownMethod, "unknown method %.60q", r.rpc.Method)
		} else if strings.HasSuffix(err.Message, `missing required "params"`) {
			status, err = http.StatusOK, wire.RPCErrorf(wire.RPCInvalidParams, "this method needs params")
		}
	}
	httpx.WriteRPCError(w.ResponseWriter, status, r.rpc.ID, err)
}

// A statusRecorder keeps a response's status and drops the rest.
type statusRecorder struct {
	header http.Header
	status int
}

func (r *statusRecorder) Header() http.Header { return r.header }

func (r *statusRecorder) WriteHeader(status int) { r.status = status }

func (r *statusRecorder) Write(data []byte) (int, error) { return len(data), nil }

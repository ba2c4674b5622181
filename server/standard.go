package server

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/wire"
)

// streamable holds the SDK's two handlers of Streamable HTTP. Only a stateless one
// serves modern revisions, and only a stateful one keeps the sessions of older ones.
type streamable struct{ stateful, stateless http.Handler }

func newStreamable(env *environment) streamable {
	handler := func(stateless bool) http.Handler {
		return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return env.mcpServer() }, &mcp.StreamableHTTPOptions{
			Stateless: stateless, PropagateRequestCancellation: true,
			DisableLocalhostProtection: true, MaxRequestBodyBytes: -1, // gymd has checked both
		})
	}
	return streamable{handler(false), handler(true)}
}

// mcpServer is called for every message, even where the SDK has the server already:
// that brings middleware which the author has just added inside the step path.
func (env *environment) mcpServer() *mcp.Server { return engine.MCPServer(env.kind, env.config.Mode) }

func (c caller) serveStandard(w http.ResponseWriter, r *mcpRequest) {
	id := r.Header.Get(mcpSessionHeader)
	switch {
	case r.rpcError != nil && r.rpcError.Code == wire.RPCParseError:
		writeRPCError(w, http.StatusBadRequest, nil, r.rpcError)
	case r.version() >= firstModern && (id == "" || r.rpc.Version != ""):
		c.serveModern(w, r)
	case r.usesSSE():
		c.serveSSE(w, r)
	case id != "":
		c.serveLinked(w, r, id)
	case r.rpc.Method == "initialize":
		c.serveInitialize(w, r)
	default:
		writeRPCError(w, http.StatusBadRequest, r.rpc.ID, wire.RPCErrorf(wire.RPCInvalidRequest,
			"there is no %s header: POST initialize first, and send back the id that it returns", mcpSessionHeader))
	}
}

// serveModern serves a request that belongs to no MCP session. Without a handle it would get
// a new instance, which is right only for a stateless environment.
func (c caller) serveModern(w http.ResponseWriter, r *mcpRequest) {
	g := r.shared
	if g == nil && !c.kind.Spec().Stateless {
		older := slices.DeleteFunc(mcp.SupportedProtocolVersions(), func(v string) bool { return v >= firstModern })
		writeRPCError(w, http.StatusBadRequest, r.rpc.ID, &wire.RPCError{
			Code: mcp.CodeUnsupportedProtocolVersion,
			Data: &wire.RPCErrorData{Supported: older, Requested: fmt.Sprintf("%.40s", r.version())},
			Message: fmt.Sprintf("%s keeps state, which needs a handle since MCP %s: POST the method %s to this URL and connect "+
				"to the agent_url that it returns, or use an older revision", c.kind.Name(), firstModern, wire.MethodCreateSession),
		})
		return
	}
	if g == nil {
		if g = c.openOwnSession(w, r, fromRequest); g == nil {
			return
		}
		defer c.sessions.release(g.session)
	}
	ctx := g.agent.Context(r.Context())
	if r.isStream() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.config.IdleTimeout)
		defer cancel()
		defer context.AfterFunc(g.ctx, cancel)()
	}
	c.forward(ctx, c.streamable.stateless, &sdkWriter{ResponseWriter: w}, r)
}

func (c caller) serveInitialize(w http.ResponseWriter, r *mcpRequest) {
	g := r.shared
	if g == nil {
		if g = c.openOwnSession(w, r, fromMCP); g == nil {
			return
		}
		defer c.sessions.release(g.session)
	}
	// The link must exist before the client learns its id.
	var l *link
	c.forward(g.agent.Context(r.Context()), c.streamable.stateful, &sdkWriter{ResponseWriter: w, beforeReply: func() {
		if id := w.Header().Get(mcpSessionHeader); id != "" {
			l = c.sessions.addLink(g, c.sessions.qualify(id), nil)
			w.Header().Set(mcpSessionHeader, l.id)
			context.AfterFunc(l.ctx, func() { c.endSDKSession(id) })
		}
	}}, r)
	switch {
	case l != nil && !c.sdkHasSession(c.sessions.unqualify(l.id)): // initialize failed
		c.sessions.dropLink(l)
	case l == nil && r.shared == nil:
		c.sessions.end(g.session)
	}
}

func (c caller) serveLinked(w http.ResponseWriter, r *mcpRequest, id string) {
	l := c.sessions.acquireLink(c, id, r.shared)
	if l == nil {
		refuseUnknownLink(w, r)
		return
	}
	if r.isStream() {
		c.sessions.release(l.grant.session)
	} else {
		defer c.sessions.release(l.grant.session)
	}
	if r.Method == http.MethodDelete {
		c.sessions.dropLink(l)
		w.WriteHeader(http.StatusNoContent)
		return
	}
	if r.rpc.Method == "initialize" {
		writeRPCError(w, http.StatusOK, r.rpc.ID, wire.RPCErrorf(wire.RPCInvalidRequest, "this session is initialized: leave out %s to open another", mcpSessionHeader))
		return
	}
	c.forward(r.Context(), c.streamable.stateful, &sdkWriter{ResponseWriter: w}, r)
}

// forward hands a request whose body has been read to the SDK.
func (c caller) forward(ctx context.Context, sdk http.Handler, w *sdkWriter, r *mcpRequest) {
	req := r.WithContext(ctx)
	req.Body, req.Header = io.NopCloser(bytes.NewReader(r.body.data)), c.withoutTokens(r.Header)
	if id := r.Header.Get(mcpSessionHeader); id != "" && c.config.Replica != "" {
		req.Header = req.Header.Clone()
		req.Header.Set(mcpSessionHeader, c.sessions.unqualify(id))
	}
	c.mcpServer()
	w.server = c.Server
	sdk.ServeHTTP(w, req)
	w.finish(r)
}

// The SDK's handler keeps its sessions to itself, so gymd asks about them as a client would.

func (env *environment) endSDKSession(id string) { env.askSDK(http.MethodDelete, id) }

// sdkHasSession posts an empty body, which gets 400 in a session and 404 in none.
func (env *environment) sdkHasSession(id string) bool {
	return env.askSDK(http.MethodPost, id) != http.StatusNotFound
}

func (env *environment) askSDK(method, id string) (status int) {
	w := &statusRecorder{header: http.Header{}}
	env.streamable.stateful.ServeHTTP(w, &http.Request{Method: method, Body: http.NoBody, Header: http.Header{
		mcpSessionHeader: {id}, "Content-Type": jsonContentType, "Accept": {"*/*"},
	}})
	return w.status
}

func refuseUnknownLink(w http.ResponseWriter, r *mcpRequest) {
	refuseStandard(w, r.rpc.ID, errSession("there is no such MCP session: it was closed, was idle for too long, or its server has restarted"))
}

// refuseStandard answers a standard client's request that has reached no session.
func refuseStandard(w http.ResponseWriter, id []byte, err *envcore.Error) {
	failure := rpcError(err)
	failure.Code = wire.RPCServerError
	hintRetry(w, err)
	writeRPCError(w, statusOf(err), id, failure)
}

// openOwnSession opens a session for a client that has no handle. If it can't, it replies and returns nil.
func (c caller) openOwnSession(w http.ResponseWriter, r *mcpRequest, from source) *grant {
	g, err := c.sessions.openForAgent(c, from)
	if err != nil {
		refuseStandard(w, r.rpc.ID, err)
	}
	return g
}

func writeRPCError(w http.ResponseWriter, status int, id []byte, err *wire.RPCError) {
	writeJSON(w, status, wire.AppendRPCResponse(nil, id, nil, err))
}

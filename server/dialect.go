package server

import (
	"context"
	"fmt"
	"maps"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
)

// A dialect answers one caller in OpenEnv's dialect of MCP: bare JSON-RPC, with no handshake.
// Agents speak it, so no reply may hold a reward, metadata, or the text of a fault.
type dialect struct {
	caller
	own          *session // the session of the caller's socket, if it has one
	handlePrefix string
}

// dialectProtocol is the dialect over a WebSocket, which is the session.
type dialectProtocol struct{}

func (dialectProtocol) answer(c *socket, data []byte) bool {
	req, malformed := wire.ParseRPC(data)
	s, err := c.ensureSession()
	if err != nil {
		c.send(wire.AppendRPCResponse(nil, req.ID, nil, rpcError(err)))
		c.closeIfFatal(err.Code)
		return true
	}
	buf := getBuffer()
	defer buf.put()
	buf.b = c.answerDialect(buf.b, s, data, req, malformed)
	c.send(buf.b)
	return true
}

func (dialectProtocol) refuse(c *socket, err *envcore.Error) {
	failure := wire.RPCErrorf(wire.RPCInvalidRequest, "%s", err.Message)
	if err.Code == envcore.CodeCapacity {
		failure = rpcError(err)
	}
	c.send(wire.AppendRPCResponse(nil, nil, nil, failure))
}

// answerDialect appends the response to a message that came over a socket.
func (c *socket) answerDialect(dst []byte, own *session, data []byte, req wire.RPCRequest, malformed *wire.RPCError) []byte {
	if owner := c.peers.ownerOf(sessionIDIn(req)); owner != nil && malformed == nil {
		return append(dst, owner.ask(c, data, req.ID)...)
	}
	return dialect{c.caller, own, c.handlePrefix}.answer(context.Background(), dst, req, malformed)
}

func sessionIDIn(req wire.RPCRequest) string {
	if jsonx.Kind(req.SessionID) != '"' {
		return ""
	}
	return string(jsonx.Unquote(req.SessionID))
}

// answer appends the response to what wire.ParseRPC returned.
func (d dialect) answer(ctx context.Context, dst []byte, req wire.RPCRequest, err *wire.RPCError) []byte {
	var result []byte
	if err == nil {
		result, err = d.dispatch(ctx, req)
	}
	return wire.AppendRPCResponse(dst, req.ID, result, err)
}

func (d dialect) dispatch(ctx context.Context, req wire.RPCRequest) ([]byte, *wire.RPCError) {
	switch req.Method {
	case wire.MethodCreateSession:
		return d.createSession(ctx)
	case wire.MethodCloseSession:
		return d.closeSession(req)
	case wire.MethodListTools:
		return d.listTools(ctx, req)
	case wire.MethodCallTool:
		return d.callTool(ctx, req)
	}
	return nil, wire.RPCErrorf(wire.RPCUnknownMethod, "unknown method %.60q: use %s, %s, %s or %s",
		req.Method, wire.MethodListTools, wire.MethodCallTool, wire.MethodCreateSession, wire.MethodCloseSession)
}

func (d dialect) createSession(ctx context.Context) ([]byte, *wire.RPCError) {
	s := d.own
	if s == nil {
		var err *envcore.Error
		if s, err = d.sessions.open(d.caller, fromCreate); err != nil {
			return nil, rpcError(err)
		}
		defer d.sessions.release(s)
		// A listing makes the instance, so that a failure shows now.
		if _, err := s.Do(ctx, engine.Request{Op: engine.OpListTools, Header: d.header}); err != nil {
			d.sessions.end(s)
			return nil, rpcError(asError(err))
		}
	}
	handle, err := d.sessions.share(s)
	if err != nil {
		if s != d.own {
			d.sessions.end(s)
		}
		return nil, rpcError(err)
	}
	return encodeResult(object{"session_id": s.id, "agent_url": d.handlePrefix + handle})
}

func (d dialect) closeSession(req wire.RPCRequest) ([]byte, *wire.RPCError) {
	s, err := d.namedSession(req)
	if err != nil {
		return nil, err
	}
	defer d.sessions.release(s)
	if s == d.own {
		return nil, wire.RPCErrorf(wire.RPCInvalidRequest, "this is the socket's own session: close the socket instead")
	}
	if d.sessions.endWhenDetached(s) {
		s.forget()
		return fmt.Appendf(nil, `{"session_id":%q,"closed":true}`, s.id), nil
	}
	return fmt.Appendf(nil, `{"session_id":%q,"closed":false,"closing":true}`, s.id), nil
}

func (d dialect) listTools(ctx context.Context, req wire.RPCRequest) ([]byte, *wire.RPCError) {
	out, err := d.run(ctx, req, engine.Request{Op: engine.OpListTools})
	if err != nil {
		return nil, err
	}
	return encodeResult(map[string]any{"tools": out.Tools})
}

func (d dialect) callTool(ctx context.Context, req wire.RPCRequest) ([]byte, *wire.RPCError) {
	if jsonx.Kind(req.Name) != '"' {
		return nil, wire.RPCErrorf(wire.RPCInvalidParams, "params.name must be the name of a tool")
	}
	losesState := d.own == nil && req.SessionID == nil && !d.kind.Spec().Stateless
	if losesState && d.config.Mode == envcore.Simulation {
		return nil, wire.RPCErrorf(wire.RPCInvalidParams, "%s keeps state, so a call needs a session: %s", d.kind.Name(), sessionAdvice)
	}
	out, err := d.run(ctx, req, engine.Request{Op: engine.OpCallTool, Tool: string(jsonx.Unquote(req.Name)), Data: req.Arguments.Text, Index: req.Arguments.Index})
	if err != nil {
		return nil, err
	}
	tool := out.ToolCall
	if failure := tool.Error; failure != nil { // OpenEnv's client ignores is_error
		code := wire.RPCInternalError
		if failure.Type == envcore.ToolNotFound || failure.Type == envcore.ToolInvalidArgs {
			code = wire.RPCInvalidParams
		}
		return nil, &wire.RPCError{Code: code, Message: failure.Message, Data: &wire.RPCErrorData{ErrorType: failure.Type}}
	}
	result := tool.Result
	if losesState {
		meta := map[string]any{"gymd/temporary_instance": "This call ran on a new instance, which is now gone. To keep state, " + sessionAdvice}
		maps.Copy(meta, result.Meta)
		result.Meta = meta
	}
	encoded, encodeErr := result.AppendJSON(nil)
	if encodeErr != nil {
		return nil, errNoJSON()
	}
	return encoded, nil
}

const sessionAdvice = "call " + wire.MethodCreateSession + " and pass its session_id in params"

// run runs a request on the session that it names, or the socket's, or a temporary one.
func (d dialect) run(ctx context.Context, rpc wire.RPCRequest, req engine.Request) (engine.Outcome, *wire.RPCError) {
	s := d.own
	if rpc.SessionID != nil {
		var err *wire.RPCError
		if s, err = d.namedSession(rpc); err != nil {
			return engine.Outcome{}, err
		}
		defer d.sessions.release(s)
	} else if s == nil {
		var err *envcore.Error
		if s, err = d.sessions.open(d.caller, fromRequest); err != nil {
			return engine.Outcome{}, rpcError(err)
		}
		defer d.sessions.release(s)
	}
	req.Header = d.header
	out, err := s.run(ctx, req)
	if err != nil {
		return out, rpcError(err)
	}
	return out, nil
}

func (d dialect) namedSession(req wire.RPCRequest) (*session, *wire.RPCError) {
	if jsonx.Kind(req.SessionID) != '"' {
		return nil, wire.RPCErrorf(wire.RPCInvalidParams, "params.session_id must be an id from %s", wire.MethodCreateSession)
	}
	s, err := d.sessions.acquire(d.caller, sessionIDIn(req))
	if err != nil {
		return nil, rpcError(err)
	}
	return s, nil
}

func encodeResult(v any) ([]byte, *wire.RPCError) {
	data, err := jsonx.Marshal(v)
	if err != nil {
		return nil, errNoJSON()
	}
	return data, nil
}

func errNoJSON() *wire.RPCError {
	return wire.RPCErrorf(wire.RPCInternalError, "the result has no JSON form")
}

// rpcError words an error for an agent.
func rpcError(err *envcore.Error) *wire.RPCError {
	err = err.Redacted()
	rpc := &wire.RPCError{Code: wire.RPCInternalError, Message: err.Message, Data: &wire.RPCErrorData{
		Code: err.Code, Reason: err.Reason, Fault: err.Fault, ActiveSessions: err.ActiveSessions, MaxSessions: err.MaxSessions, RetryAfterSeconds: err.RetryAfterSeconds,
	}}
	switch err.Code {
	case envcore.CodeCapacity, envcore.CodeFactory:
		rpc.Code = wire.RPCServerError
	case envcore.CodeSession, envcore.CodeValidation:
		rpc.Code = wire.RPCInvalidParams
	}
	return rpc
}

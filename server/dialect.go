package server

import (
	"context"
	"fmt"
	"maps"
	"net/http"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
)

// This file is OpenEnv's dialect of MCP: bare JSON-RPC, with no handshake.
// Agents speak it, so no reply may hold a reward, metadata, or the text of a fault.

func (env *environment) serveMCP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet {
		env.serveSocket(w, r, dialectProtocol{})
		return
	}
	body, ok := env.readBody(w, r)
	if !ok {
		return
	}
	buf := getBuffer()
	defer buf.put()
	buf.b = env.answerRPC(context.WithoutCancel(r.Context()), buf.b, body, nil)
	writeJSON(w, http.StatusOK, buf.b)
}

// dialectProtocol is the dialect over a WebSocket, which is the session.
type dialectProtocol struct{}

func (dialectProtocol) answer(c *socket, message []byte) bool {
	s, err := c.ensureSession()
	if err != nil {
		req, _ := wire.ParseRPC(message) // only for the id
		c.send(wire.AppendRPCResponse(nil, req.ID, nil, rpcError(err)))
		c.closeIfFatal(err.Code)
		return true
	}
	buf := getBuffer()
	defer buf.put()
	buf.b = c.env.answerRPC(context.Background(), buf.b, message, s)
	c.send(buf.b)
	return true
}

func (dialectProtocol) refuse(c *socket, err *envcore.Error) {
	c.send(wire.AppendRPCResponse(nil, nil, nil, wire.RPCErrorf(wire.RPCInvalidRequest, "%s", err.Message)))
}

// answerRPC appends the response to a message. own is the session of the caller's socket, if it has one.
func (env *environment) answerRPC(ctx context.Context, dst, message []byte, own *session) []byte {
	req, err := wire.ParseRPC(message)
	var result []byte
	if err == nil {
		result, err = env.dispatchRPC(ctx, req, own)
	}
	return wire.AppendRPCResponse(dst, req.ID, result, err)
}

func (env *environment) dispatchRPC(ctx context.Context, req wire.RPCRequest, own *session) ([]byte, *wire.RPCError) {
	switch req.Method {
	case wire.MethodCreateSession:
		return env.createSession(ctx, own)
	case wire.MethodCloseSession:
		return env.closeSession(req, own)
	case wire.MethodListTools:
		return env.listTools(ctx, req, own)
	case wire.MethodCallTool:
		return env.callTool(ctx, req, own)
	}
	return nil, wire.RPCErrorf(wire.RPCUnknownMethod, "unknown method %.60q: use %s, %s, %s or %s",
		req.Method, wire.MethodListTools, wire.MethodCallTool, wire.MethodCreateSession, wire.MethodCloseSession)
}

func (env *environment) createSession(ctx context.Context, s *session) ([]byte, *wire.RPCError) {
	if s == nil {
		var err *envcore.Error
		if s, err = env.sessions.open(env, fromCreate); err != nil {
			return nil, rpcError(err)
		}
		defer env.sessions.release(s)
		// A listing makes the instance, so that a failure shows now.
		if _, err := s.Do(ctx, envcore.Request{Op: envcore.OpListTools}); err != nil {
			env.sessions.end(s)
			return nil, rpcError(asError(err))
		}
	}
	return fmt.Appendf(nil, `{"session_id":%q}`, s.id), nil
}

func (env *environment) closeSession(req wire.RPCRequest, own *session) ([]byte, *wire.RPCError) {
	s, err := env.namedSession(req)
	if err != nil {
		return nil, err
	}
	defer env.sessions.release(s)
	if s == own {
		return nil, wire.RPCErrorf(wire.RPCInvalidRequest, "this is the socket's own session: close the socket instead")
	}
	if env.sessions.endWhenDetached(s) {
		return fmt.Appendf(nil, `{"session_id":%q,"closed":true}`, s.id), nil
	}
	return fmt.Appendf(nil, `{"session_id":%q,"closed":false,"closing":true}`, s.id), nil
}

func (env *environment) listTools(ctx context.Context, req wire.RPCRequest, own *session) ([]byte, *wire.RPCError) {
	out, err := env.runRPC(ctx, req, own, envcore.Request{Op: envcore.OpListTools})
	if err != nil {
		return nil, err
	}
	return encodeResult(map[string]any{"tools": out.Tools})
}

func (env *environment) callTool(ctx context.Context, req wire.RPCRequest, own *session) ([]byte, *wire.RPCError) {
	if jsonx.Kind(req.Name) != '"' {
		return nil, wire.RPCErrorf(wire.RPCInvalidParams, "params.name must be the name of a tool")
	}
	losesState := own == nil && req.SessionID == nil && !env.kind.Spec().Stateless
	if losesState && env.config.Mode == envcore.Simulation {
		return nil, wire.RPCErrorf(wire.RPCInvalidParams, "%s keeps state, so a call needs a session: %s", env.kind.Name(), sessionAdvice)
	}
	out, err := env.runRPC(ctx, req, own, envcore.Request{Op: envcore.OpCallTool, Tool: string(jsonx.Unquote(req.Name)), Data: req.Arguments})
	if err != nil {
		return nil, err
	}
	if failure := out.Tool.Error; failure != nil { // OpenEnv's client ignores is_error
		code := wire.RPCInternalError
		if failure.Type == envcore.ToolNotFound || failure.Type == envcore.ToolInvalidArgs {
			code = wire.RPCInvalidParams
		}
		return nil, &wire.RPCError{Code: code, Message: failure.Message, Data: &wire.RPCErrorData{ErrorType: failure.Type}}
	}
	result := out.Tool.Result
	if losesState {
		meta := map[string]any{"gymd/temporary_instance": "This call ran on a new instance, which is now gone. To keep state, " + sessionAdvice}
		maps.Copy(meta, result.Meta)
		result.Meta = meta
	}
	encoded, encodeErr := result.MarshalJSON()
	if encodeErr != nil {
		return nil, errNoJSON()
	}
	return encoded, nil
}

const sessionAdvice = "call " + wire.MethodCreateSession + " and pass its session_id in params"

// runRPC runs a request on the session that it names, or the socket's, or a temporary one.
func (env *environment) runRPC(ctx context.Context, rpc wire.RPCRequest, s *session, req envcore.Request) (envcore.Outcome, *wire.RPCError) {
	if rpc.SessionID != nil {
		var err *wire.RPCError
		if s, err = env.namedSession(rpc); err != nil {
			return envcore.Outcome{}, err
		}
		defer env.sessions.release(s)
	} else if s == nil {
		var err *envcore.Error
		if s, err = env.sessions.open(env, fromRequest); err != nil {
			return envcore.Outcome{}, rpcError(err)
		}
		defer env.sessions.release(s)
	}
	out, err := s.run(ctx, req)
	if err != nil {
		return out, rpcError(err)
	}
	return out, nil
}

func (env *environment) namedSession(req wire.RPCRequest) (*session, *wire.RPCError) {
	if jsonx.Kind(req.SessionID) != '"' {
		return nil, wire.RPCErrorf(wire.RPCInvalidParams, "params.session_id must be an id from %s", wire.MethodCreateSession)
	}
	s, err := env.sessions.acquire(env, string(jsonx.Unquote(req.SessionID)))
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

// rpcError words an error for an agent. A fault's own text, which could hold an answer, is in the log.
func rpcError(err *envcore.Error) *wire.RPCError {
	rpc := &wire.RPCError{Code: wire.RPCInternalError, Message: err.Message, Data: &wire.RPCErrorData{
		Code: err.Code, Reason: err.Reason, Fault: err.Fault, ActiveSessions: err.ActiveSessions, MaxSessions: err.MaxSessions,
	}}
	switch {
	case err.Code == envcore.CodeFactory:
		rpc.Code, rpc.Message = wire.RPCServerError, "the environment could not be made; the server's log has the cause"
	case err.Fault:
		rpc.Message = fmt.Sprintf("the environment failed (%s) and the episode is over; the server's log has the cause", err.Reason)
	case err.Code == envcore.CodeCapacity:
		rpc.Code = wire.RPCServerError
	case err.Code == envcore.CodeSession, err.Code == envcore.CodeValidation:
		rpc.Code = wire.RPCInvalidParams
	}
	return rpc
}

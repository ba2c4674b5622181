package agent

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
	"github.com/gymd-dev/gymd/server/internal/httpx"
	"github.com/gymd-dev/gymd/server/internal/memory"
	"github.com/gymd-dev/gymd/server/internal/session"
	"github.com/gymd-dev/gymd/server/internal/socket"
)

// A dialect answers one caller in OpenEnv's dialect of MCP: bare JSON-RPC, with no handshake.
type dialect struct {
	sessions     *session.Table
	caller       session.Caller
	own          *session.Session // the session of the caller's socket, if it has one
	handlePrefix string
	timeout      time.Duration // of a trainer's mcp message. An agent can set none, or it could void its episode.
}

// dialectProtocol is the dialect over a WebSocket, which is the session.
type dialectProtocol struct{ handler *Handler }

func (p dialectProtocol) Answer(c *socket.Socket, data []byte) bool {
	s, err := c.Session()
	if err != nil {
		req, _ := wire.ParseRPC(data) // only for the id
		c.Send(wire.AppendRPCResponse(nil, req.ID, nil, httpx.RPCError(err)))
		c.CloseIfFatal(err.Code)
		return true
	}
	buf := memory.GetBuffer()
	defer buf.Put()
	buf.B = p.handler.AnswerDialect(buf.B, c, s, data, 0)
	c.Send(buf.B)
	return true
}

func (dialectProtocol) Refuse(c *socket.Socket, err *envcore.Error) {
	failure := wire.RPCErrorf(wire.RPCInvalidRequest, "%s", err.Message)
	if err.Code == envcore.CodeCapacity {
		failure = httpx.RPCError(err)
	}
	c.Send(wire.AppendRPCResponse(nil, nil, nil, failure))
}

// AnswerDialect appends the response to a message in OpenEnv's dialect that came over c, whose session is own.
func (h *Handler) AnswerDialect(dst []byte, c *socket.Socket, own *session.Session, data []byte, timeout time.Duration) []byte {
	req, malformed := wire.ParseRPC(data)
	if owner := h.Peers.OwnerOf(jsonx.String(req.SessionID)); owner != nil && malformed == nil {
		return append(dst, owner.Ask(c, data, req.ID, timeout)...)
	}
	dst, _ = dialect{h.Sessions, c.Caller, own, c.HandlePrefix, timeout}.answer(context.Background(), dst, req, malformed)
	return dst
}

// answer appends the response to what wire.ParseRPC returned, and also returns the error in it.
func (d dialect) answer(ctx context.Context, dst []byte, req wire.RPCRequest, err *wire.RPCError) ([]byte, *wire.RPCError) {
	var result []byte
	switch {
	case err != nil:
	case req.Method == wire.MethodCreateSession:
		result, err = d.createSession(ctx)
	case req.Method == wire.MethodCloseSession:
		result, err = d.closeSession(req)
	case req.Method == wire.MethodListTools:
		result, err = d.listTools(ctx, req)
	case req.Method == wire.MethodCallTool:
		if result, err = d.callTool(ctx, wire.OpenRPCResult(dst, req.ID), req); err == nil {
			return append(result, '}'), nil
		}
	default:
		err = wire.RPCErrorf(wire.RPCUnknownMethod, "unknown method %.60q: use %s, %s, %s or %s",
			req.Method, wire.MethodListTools, wire.MethodCallTool, wire.MethodCreateSession, wire.MethodCloseSession)
	}
	return wire.AppendRPCResponse(dst, req.ID, result, err), err
}

func (d dialect) createSession(ctx context.Context) ([]byte, *wire.RPCError) {
	s := d.own
	if s == nil {
		var err *envcore.Error
		if s, err = d.sessions.Open(d.caller, session.FromCreate); err != nil {
			return nil, httpx.RPCError(err)
		}
		defer d.sessions.Release(s)
		// A listing makes the instance, so that a failure shows now.
		if _, err := s.Do(ctx, engine.Request{Op: engine.OpListTools, Header: d.caller.Header}); err != nil {
			d.sessions.End(s)
			return nil, httpx.RPCError(session.AsError(err))
		}
	}
	handle, err := d.sessions.Share(s, false)
	if err != nil {
		if s != d.own {
			d.sessions.End(s)
		}
		return nil, httpx.RPCError(err)
	}
	return checkEncoded(jsonx.Marshal(httpx.Object{"session_id": s.ID, "agent_url": d.handlePrefix + handle}))
}

func (d dialect) closeSession(req wire.RPCRequest) ([]byte, *wire.RPCError) {
	s, err := d.namedSession(req)
	if err != nil {
		return nil, err
	}
	defer d.sessions.Release(s)
	if s == d.own {
		return nil, wire.RPCErrorf(wire.RPCInvalidRequest, "this is the socket's own session: close the socket instead")
	}
	if d.sessions.EndWhenDetached(s) {
		s.Forget()
		return fmt.Appendf(nil, `{"session_id":%q,"closed":true}`, s.ID), nil
	}
	return fmt.Appendf(nil, `{"session_id":%q,"closed":false,"closing":true}`, s.ID), nil
}

func (d dialect) listTools(ctx context.Context, req wire.RPCRequest) ([]byte, *wire.RPCError) {
	out, err := d.run(ctx, req, engine.Request{Op: engine.OpListTools})
	if err != nil {
		return nil, err
	}
	return checkEncoded(jsonx.Marshal(httpx.Object{"tools": out.Tools}))
}

// callTool appends the result to dst.
func (d dialect) callTool(ctx context.Context, dst []byte, req wire.RPCRequest) ([]byte, *wire.RPCError) {
	if jsonx.Kind(req.Name) != '"' {
		return nil, wire.RPCErrorf(wire.RPCInvalidParams, "params.name must be the name of a tool")
	}
	losesState := d.own == nil && req.SessionID == nil && !d.caller.Env.Spec.Stateless
	if losesState && d.caller.Env.Options.Mode == envcore.Simulation {
		return nil, wire.RPCErrorf(wire.RPCInvalidParams, "%s keeps state, so a call needs a session: %s", d.caller.Env.Spec.Name, sessionAdvice)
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
	return checkEncoded(result.AppendJSON(dst))
}

const sessionAdvice = "call " + wire.MethodCreateSession + " and pass its session_id in params"

// run runs a request on the session that it names, or the socket's, or a temporary one.
func (d dialect) run(ctx context.Context, rpc wire.RPCRequest, req engine.Request) (engine.Outcome, *wire.RPCError) {
	s := d.own
	if rpc.SessionID != nil {
		var refused *wire.RPCError
		if s, refused = d.namedSession(rpc); refused != nil {
			return engine.Outcome{}, refused
		}
		defer d.sessions.Release(s)
		if d.own != nil {
			d.sessions.NoteUse(s, d.own)
		}
	} else if s == nil {
		var err *envcore.Error
		if s, err = d.sessions.Open(d.caller, session.Temporary); err != nil {
			return engine.Outcome{}, httpx.RPCError(err)
		}
		defer d.sessions.Release(s)
	}
	req.Header, req.Timeout = d.caller.Header, d.timeout
	out, err := d.sessions.Run(ctx, s, req)
	return out, httpx.RPCError(err)
}

func (d dialect) namedSession(req wire.RPCRequest) (*session.Session, *wire.RPCError) {
	if jsonx.Kind(req.SessionID) != '"' {
		return nil, wire.RPCErrorf(wire.RPCInvalidParams, "params.session_id must be an id from %s", wire.MethodCreateSession)
	}
	s, err := d.sessions.Acquire(d.caller, jsonx.String(req.SessionID))
	return s, httpx.RPCError(err)
}

func checkEncoded(result []byte, err error) ([]byte, *wire.RPCError) {
	if err != nil {
		return nil, wire.RPCErrorf(wire.RPCInternalError, "the result has no JSON form")
	}
	return result, nil
}

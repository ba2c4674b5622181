package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/gorilla/websocket"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
)

// trainerProtocol is the protocol of /ws.
type trainerProtocol struct{}

func (c caller) serveTrainerSocket(w http.ResponseWriter, r *http.Request) {
	serveSocket(c, w, r, trainerProtocol{})
}

func (p trainerProtocol) answer(c *socket, message []byte) bool {
	req, err := wire.ParseRequest(message)
	if err == nil && req.Type == wire.TypeClose {
		c.close(websocket.CloseNormalClosure, true)
		return true
	}
	s, sessionErr := c.ensureSession()
	if sessionErr != nil {
		err = sessionErr
	}
	if err != nil {
		p.refuse(c, err)
		return true
	}
	switch req.Type {
	case wire.TypeReset:
		return p.run(c, s, envcore.OpReset, req, wire.TypeObservation)
	case wire.TypeStep:
		return p.run(c, s, envcore.OpStep, req, wire.TypeObservation)
	case wire.TypeState:
		return p.run(c, s, envcore.OpState, req, wire.TypeState)
	case wire.TypeTrajectory:
		return p.run(c, s, envcore.OpTrajectory, req, wire.TypeTrajectory)
	case wire.TypeSession:
		c.sessions.outliveSocket(s)
		info, _ := jsonx.Marshal(wire.SessionInfo{ // only strings and a finite number
			SessionID: s.id, AgentURL: c.handlePrefix + c.sessions.share(s), StepTimeout: c.config.StepTimeout.Seconds(),
		})
		c.send(append(append(wire.OpenMessage(nil, wire.TypeSession), info...), '}'))
	case wire.TypeMCP:
		rpc, malformed := wire.ParseRPC(req.Data)
		reply := dialect{c.caller, s, c.handlePrefix}.answer(context.Background(), wire.OpenMessage(nil, wire.TypeMCP), rpc, malformed)
		c.send(append(reply, '}'))
	default:
		p.refuse(c, &envcore.Error{
			Code:    envcore.CodeUnknownType,
			Message: fmt.Sprintf("unknown message type %.60q: use reset, step, state, session, trajectory, mcp or close", req.Type),
		})
	}
	return true
}

func (p trainerProtocol) run(c *socket, s *session, op envcore.Op, req wire.Request, replyType string) bool {
	out, err := s.Do(context.Background(), envcore.Request{Op: op, Data: req.Data, Timeout: req.Timeout, Abandoned: func(err *envcore.Error) {
		p.refuse(c, err)
		c.resume()
	}})
	if errors.Is(err, envcore.ErrAbandoned) {
		return false
	} else if err != nil {
		p.refuse(c, asError(err))
		return true
	}
	buf := getBuffer()
	buf.b = append(out.AppendJSON(wire.OpenMessage(buf.b, replyType)), '}')
	c.send(buf.b)
	buf.put()
	return true
}

func (trainerProtocol) refuse(c *socket, err *envcore.Error) {
	c.send(wire.AppendError(nil, err))
	c.closeIfFatal(err.Code)
}

// closeIfFatal closes a socket that has just been told that it has no session.
func (c *socket) closeIfFatal(code envcore.Code) {
	switch code {
	case envcore.CodeCapacity:
		c.close(websocket.CloseTryAgainLater, false)
	case envcore.CodeFactory:
		c.close(websocket.CloseInternalServerErr, false)
	case envcore.CodeSession:
		c.close(websocket.ClosePolicyViolation, false)
	default:
	}
}

// asError returns an error of Session.Do in the form that goes over the wire.
func asError(err error) *envcore.Error {
	if e, ok := errors.AsType[*envcore.Error](err); ok {
		return e
	}
	return &envcore.Error{Code: envcore.CodeExecution, Message: "the request did not run: " + err.Error()}
}

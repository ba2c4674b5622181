package server

import (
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

func (p trainerProtocol) answer(c *socket, data []byte) bool {
	req := wire.ParseRequest(data)
	if req.Malformed == nil && req.Type == wire.TypeClose {
		if s := c.attached(); s != nil && s.source != fromCreate && !c.displaced.Load() {
			s.forget()
		}
		c.close(websocket.CloseNormalClosure, true)
		return true
	}
	s, err := c.ensureSession()
	if err != nil {
		p.refuse(c, err)
		return true
	}
	switch {
	case req.Malformed != nil, req.Type == wire.TypeStep, req.Type == wire.TypeReset, req.Type == wire.TypeTruncate,
		req.Type == wire.TypeState, req.Type == wire.TypeFork, req.Type == wire.TypeTrajectory:
		return c.perform(s, &req, func(r reply, abandoned bool) {
			if c.reply(r); abandoned {
				c.resume()
			}
		})
	case req.Type == wire.TypeBatch:
		c.answerBatch(req.Data)
	case req.Type == wire.TypeSession:
		c.reply(c.describeSession(s))
	case req.Type == wire.TypeMCP:
		rpc, malformed := wire.ParseRPC(req.Data.Text)
		c.reply(reply{typ: wire.TypeMCP, data: c.answerDialect(nil, s, req.Data.Text, rpc, malformed)})
	default:
		p.refuse(c, &envcore.Error{
			Code:    envcore.CodeUnknownType,
			Message: fmt.Sprintf("unknown message type %.60q: use reset, step, truncate, state, session, trajectory, fork, batch, mcp or close", req.Type),
		})
	}
	return true
}

func (c *socket) describeSession(s *session) reply {
	c.sessions.outliveSocket(s)
	handle, err := c.sessions.share(s)
	if err != nil {
		return failed(err)
	}
	s.numbering.Lock() // a request from a displaced socket may still be running
	last := s.receipt.Seq
	s.numbering.Unlock()
	info, _ := jsonx.Marshal(wire.SessionInfo{ // only strings and finite numbers
		SessionID: s.id, AgentURL: c.handlePrefix + handle, StepTimeout: c.config.StepTimeout.Seconds(), LastSeq: last,
	})
	return reply{typ: wire.TypeSession, data: info}
}

func (trainerProtocol) refuse(c *socket, err *envcore.Error) { c.reply(failed(err)) }

func (c *socket) reply(r reply) {
	if r.typ == wire.TypeBatch || (r.err != nil && (r.err.Code == envcore.CodeSession || r.seq == 0 && r.err.Code == envcore.CodeCapacity)) {
		if c.sessions.isClosed() { // the sessions may be back after a restart, so the client must retry
			c.goAway()
			return
		}
	}
	buf := getBuffer()
	buf.b = r.append(buf.b)
	c.send(buf.b)
	buf.put()
	if r.err != nil && (r.err.Code != envcore.CodeCapacity || c.attached() == nil) { // a fork may find no room
		c.closeIfFatal(r.err.Code)
	}
}

// closeIfFatal closes a socket that has just been told that it has no session.
func (c *socket) closeIfFatal(code envcore.ErrorCode) {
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

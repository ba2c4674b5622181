package trainer

import (
	"fmt"
	"net/http"

	"github.com/gorilla/websocket"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
	"github.com/gymd-dev/gymd/server/internal/memory"
	"github.com/gymd-dev/gymd/server/internal/session"
	"github.com/gymd-dev/gymd/server/internal/socket"
)

// ServeSocket serves /ws.
func (h *Handler) ServeSocket(c session.Caller, w http.ResponseWriter, r *http.Request) {
	h.Sockets.Serve(c, w, r, h)
}

// Answer replies to a message of /ws.
func (h *Handler) Answer(c *socket.Socket, data []byte) bool {
	req := wire.ParseRequest(data)
	if req.Malformed == nil && req.Type == wire.TypeClose {
		if s := c.Attached(); s != nil && s.Source != session.FromCreate {
			s.Forget()
		}
		c.Close(websocket.CloseNormalClosure, true)
		return true
	}
	s, err := c.Session()
	if err != nil {
		h.Refuse(c, err)
		return true
	}
	switch {
	case req.Malformed != nil, req.Type == wire.TypeStep, req.Type == wire.TypeReset, req.Type == wire.TypeTruncate,
		req.Type == wire.TypeState, req.Type == wire.TypeFork, req.Type == wire.TypeTrajectory:
		return h.perform(c.Caller, s, &req, func(r reply, abandoned bool) {
			if h.send(c, r); abandoned {
				c.Resume()
			}
		})
	case req.Type == wire.TypeBatch:
		h.answerBatch(c, s, &req)
	case req.Type == wire.TypeSession:
		h.send(c, h.describeSession(c, s))
	case req.Type == wire.TypeMCP:
		h.send(c, reply{typ: wire.TypeMCP, data: h.AnswerMCP(nil, c, s, req.Data.Text, req.Timeout)})
	default:
		h.Refuse(c, &envcore.Error{
			Code:    envcore.CodeUnknownType,
			Message: fmt.Sprintf("unknown message type %.60q: use reset, step, truncate, state, session, trajectory, fork, batch, mcp or close", req.Type),
		})
	}
	return true
}

func (h *Handler) describeSession(c *socket.Socket, s *session.Session) reply {
	handle, err := h.Sessions.Share(s, true)
	if err != nil {
		return failed(err)
	}
	s.Numbering.Lock() // a request from a displaced socket may still be running
	last := s.Receipt.Seq
	s.Numbering.Unlock()
	info, _ := jsonx.Marshal(wire.SessionInfo{ // only strings and finite numbers
		SessionID: s.ID, AgentURL: c.HandlePrefix + handle, StepTimeout: s.Env.Options.StepTimeout.Seconds(), LastSeq: last,
	})
	return reply{typ: wire.TypeSession, data: info}
}

// Refuse replies on /ws with an error.
func (h *Handler) Refuse(c *socket.Socket, err *envcore.Error) { h.send(c, failed(err)) }

func (h *Handler) send(c *socket.Socket, r reply) {
	lostSession := r.err != nil && (r.err.Code == envcore.CodeSession || r.seq == 0 && r.err.Code == envcore.CodeCapacity)
	if (lostSession || r.typ == wire.TypeBatch) && h.Sessions.Closed() { // the sessions may be back after a restart, so the client must retry
		c.GoAway()
		return
	}
	buf := memory.GetBuffer()
	buf.B = r.append(buf.B)
	c.Send(buf.B)
	buf.Put()
	if r.err != nil && (r.err.Code != envcore.CodeCapacity || c.Attached() == nil) { // a fork may find no room
		c.CloseIfFatal(r.err.Code)
	}
}

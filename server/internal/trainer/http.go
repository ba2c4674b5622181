package trainer

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strconv"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/schema"
	"github.com/gymd-dev/gymd/internal/wire"
	"github.com/gymd-dev/gymd/server/internal/httpx"
	"github.com/gymd-dev/gymd/server/internal/memory"
	"github.com/gymd-dev/gymd/server/internal/session"
)

// An envelope is what the body of /reset or /step says about the request itself.
type envelope struct {
	wire.Request
	body memory.Message // the caller releases it
}

// readEnvelope takes session_id, timeout_s and seq from the body, and passes its other members to visit.
// It reports false if the request has been answered.
func (h *Handler) readEnvelope(w http.ResponseWriter, r *http.Request, typ string, visit func(name []byte, value jsonx.Value)) (e envelope, ok bool) {
	e.Type = typ
	if e.body, ok = httpx.ReadBody(h.Budget, w, r); !ok || jsonx.Absent(bytes.TrimSpace(e.body.Data)) {
		return e, ok
	}
	var problems schema.Problems
	err := wire.ParseObject(e.body.Data, func(name []byte, member jsonx.Value) {
		switch value := member.Text; {
		case string(name) == "timeout_s":
			e.Timeout = wire.ParseTimeout(value, &problems)
		case string(name) == "seq" && (typ == wire.TypeStep || jsonx.Kind(value) == '0'): // a reset may have an option of that name
			e.Seq = wire.ParseSeq(value, &problems)
		case string(name) != "session_id":
			visit(name, member)
		case jsonx.Kind(value) == '"':
			e.SessionID = string(jsonx.Unquote(value))
		case !jsonx.Absent(value):
			problems.Add(schema.Mistyped("string", value, "session_id"))
		}
	})
	if err == nil && problems != nil {
		err = wire.Invalid(problems...)
	}
	if err != nil {
		httpx.WriteError(w, err, "body")
		return e, false
	}
	if owner := h.Peers.OwnerOf(e.SessionID); owner != nil {
		owner.Forward(w, r, e.body.Data, nil)
		return e, false
	}
	return e, true
}

// ServeReset serves POST /reset.
func (h *Handler) ServeReset(c session.Caller, w http.ResponseWriter, r *http.Request) {
	options := []byte("{")
	e, ok := h.readEnvelope(w, r, wire.TypeReset, func(name []byte, value jsonx.Value) {
		options = append(jsonx.AppendName(options, string(name)), value.Text...)
	})
	defer e.body.Release()
	if ok {
		e.Data.Text = append(options, '}')
		h.serveRequest(c, w, r, engine.OpReset, &e.Request, "body")
	}
}

// ServeStep serves POST /step.
func (h *Handler) ServeStep(c session.Caller, w http.ResponseWriter, r *http.Request) {
	var action jsonx.Value
	e, ok := h.readEnvelope(w, r, wire.TypeStep, func(name []byte, value jsonx.Value) {
		if string(name) == "action" {
			action = value
		}
	})
	defer e.body.Release()
	if ok && jsonx.Absent(action.Text) {
		httpx.WriteError(w, wire.Invalid(schema.Missing("action")), "body")
	} else if ok {
		e.Data = action
		h.serveRequest(c, w, r, engine.OpStep, &e.Request, "body", "action")
	}
}

// ServeState serves GET /state.
func (h *Handler) ServeState(c session.Caller, w http.ResponseWriter, r *http.Request) {
	h.serveRequest(c, w, r, engine.OpState, new(wire.Request))
}

// serveRequest finds or opens the session of a request and answers it. loc is where req.Data was in the body.
func (h *Handler) serveRequest(c session.Caller, w http.ResponseWriter, r *http.Request, op engine.Op, req *wire.Request, loc ...any) {
	id := req.SessionID
	for _, other := range [...]string{r.Header.Get(httpx.SessionHeader), r.URL.Query().Get("session_id")} {
		if id == "" {
			id = other
		} else if other != "" && other != id {
			httpx.WriteDetail(w, http.StatusBadRequest, "the body, the X-Session-Id header and the URL name different sessions")
			return
		}
	}
	var s *session.Session
	var err *envcore.Error
	switch {
	case id != "":
		s, err = h.Sessions.Acquire(c, id)
	case op == engine.OpReset:
		s, err = h.Sessions.Open(c, session.FromReset)
	case c.Env.Spec.Stateless:
		s, err = h.Sessions.Open(c, session.Temporary)
	default:
		httpx.WriteDetail(w, http.StatusBadRequest, fmt.Sprintf(
			"%s keeps state, so this request needs a session: POST /reset, and send its session_id in the %s header", c.Env.Spec.Name, httpx.SessionHeader))
		return
	}
	if err != nil {
		httpx.WriteError(w, err)
		return
	}

	// A client that hangs up must not leave half a step behind.
	res := h.runOnce(context.WithoutCancel(r.Context()), c, s, op, req)
	if res.err != nil && id == "" {
		h.Sessions.End(s) // nobody has learnt its id
		res.seq = 0
	}
	h.Sessions.Release(s)
	if res.err != nil {
		if res.seq == 0 && req.Seq != 0 && s.Source != session.Temporary { // the problem is with seq, not in the action
			loc = loc[:1]
		}
		httpx.WriteNumberedError(w, res.seq, res.err, loc...)
		return
	}
	buf := memory.GetBuffer()
	defer buf.Put()
	buf.B = res.appendData(buf.B)
	if s.Source != session.Temporary {
		w.Header().Set(httpx.SessionHeader, s.ID)
	}
	if res.seq != 0 {
		buf.B = append(strconv.AppendUint(jsonx.AppendName(buf.B[:len(buf.B)-1], "seq"), res.seq, 10), '}')
	}
	if op == engine.OpReset {
		buf.B = append(jsonx.AppendString(jsonx.AppendName(buf.B[:len(buf.B)-1], "session_id"), s.ID), '}')
	}
	httpx.WriteResult(h.Budget, w, buf.B)
}

// runOnce runs an HTTP request, unless its seq shows that it is a retry.
func (h *Handler) runOnce(ctx context.Context, c session.Caller, s *session.Session, op engine.Op, req *wire.Request) (r reply) {
	var receipt *journal.Receipt
	if req.Seq != 0 && s.Source != session.Temporary {
		if receipt, r = takeNumber(s, req); receipt == nil {
			if r.typ == wire.TypeError && r.err == nil {
				r.err = new(envcore.Error)
				_ = jsonx.Unmarshal(r.data, r.err) // the server encoded it
			}
			return r
		}
		defer s.Numbering.Unlock()
		receipt.ReplyType = wire.TypeObservation
	}
	out, err := h.Sessions.Run(ctx, s, engine.Request{Op: op, Data: req.Data.Text, Index: req.Data.Index, Timeout: req.Timeout, Header: c.Header, Receipt: receipt})
	if r = (reply{typ: wire.TypeObservation, outcome: out}); err != nil {
		r = failed(err)
	}
	if receipt == nil || (err != nil && err.Code == envcore.CodeCapacity) { // 503 asks for the same request again
		return r
	}
	return keepReceipt(s, receipt, r, true)
}

// ServeEndSession serves DELETE /sessions/{id}.
func (h *Handler) ServeEndSession(c session.Caller, w http.ResponseWriter, r *http.Request) {
	s, err := h.Sessions.Acquire(session.Caller{Role: c.Role}, r.PathValue("id"))
	if err != nil {
		httpx.WriteError(w, err)
		return
	}
	s.Forget()
	h.Sessions.End(s)
	h.Sessions.Release(s)
	w.WriteHeader(http.StatusNoContent)
}

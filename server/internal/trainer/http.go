package trainer

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/schema"
	"github.com/gymd-dev/gymd/internal/wire"
	"github.com/gymd-dev/gymd/server/internal/httpx"
	"github.com/gymd-dev/gymd/server/internal/memory"
	"github.com/gymd-dev/gymd/server/internal/session"
)

// An envelope is what the body of /reset or /step says about the request itself.
type envelope struct {
	sessionID string
	timeout   time.Duration
	body      memory.Message // the caller releases it
}

// readEnvelope takes session_id and timeout_s from the body, and passes its other members to visit.
// It reports false if the request has been answered.
func (h *Handler) readEnvelope(w http.ResponseWriter, r *http.Request, visit func(name []byte, value jsonx.Value)) (e envelope, ok bool) {
	if e.body, ok = httpx.ReadBody(h.Budget, w, r); !ok || jsonx.Absent(bytes.TrimSpace(e.body.Data)) {
		return e, ok
	}
	var problems schema.Problems
	err := wire.ParseObject(e.body.Data, func(name []byte, member jsonx.Value) {
		switch value := member.Text; {
		case string(name) == "timeout_s":
			e.timeout = wire.ParseTimeout(value, &problems)
		case string(name) != "session_id":
			visit(name, member)
		case jsonx.Kind(value) == '"':
			e.sessionID = string(jsonx.Unquote(value))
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
	if owner := h.Peers.OwnerOf(e.sessionID); owner != nil {
		owner.Forward(w, r, e.body.Data, nil)
		return e, false
	}
	return e, true
}

// ServeReset serves POST /reset.
func (h *Handler) ServeReset(c session.Caller, w http.ResponseWriter, r *http.Request) {
	options := []byte("{")
	e, ok := h.readEnvelope(w, r, func(name []byte, value jsonx.Value) {
		options = append(jsonx.AppendName(options, string(name)), value.Text...)
	})
	defer e.body.Release()
	if ok {
		h.serveRequest(c, w, r, e.sessionID, engine.Request{Op: engine.OpReset, Data: append(options, '}'), Timeout: e.timeout}, "body")
	}
}

// ServeStep serves POST /step.
func (h *Handler) ServeStep(c session.Caller, w http.ResponseWriter, r *http.Request) {
	var action jsonx.Value
	e, ok := h.readEnvelope(w, r, func(name []byte, value jsonx.Value) {
		if string(name) == "action" {
			action = value
		}
	})
	defer e.body.Release()
	if ok && jsonx.Absent(action.Text) {
		httpx.WriteError(w, wire.Invalid(schema.Missing("action")), "body")
	} else if ok {
		h.serveRequest(c, w, r, e.sessionID, engine.Request{Op: engine.OpStep, Data: action.Text, Index: action.Index, Timeout: e.timeout}, "body", "action")
	}
}

// ServeState serves GET /state.
func (h *Handler) ServeState(c session.Caller, w http.ResponseWriter, r *http.Request) {
	h.serveRequest(c, w, r, "", engine.Request{Op: engine.OpState})
}

// serveRequest finds or opens the session of a request and answers it. loc is where req.Data was in the body.
func (h *Handler) serveRequest(c session.Caller, w http.ResponseWriter, r *http.Request, id string, req engine.Request, loc ...any) {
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
	case req.Op == engine.OpReset:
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
	req.Header = c.Header
	out, err := h.Sessions.Run(context.WithoutCancel(r.Context()), s, req)
	if err != nil && id == "" {
		h.Sessions.End(s) // nobody has learnt its id
	}
	h.Sessions.Release(s)
	if err != nil {
		httpx.WriteError(w, err, loc...)
		return
	}
	buf := memory.GetBuffer()
	defer buf.Put()
	buf.B = out.AppendJSON(buf.B)
	if s.Source != session.Temporary {
		w.Header().Set(httpx.SessionHeader, s.ID)
	}
	if req.Op == engine.OpReset {
		buf.B = append(jsonx.AppendString(jsonx.AppendName(buf.B[:len(buf.B)-1], "session_id"), s.ID), '}')
	}
	httpx.WriteResult(h.Budget, w, buf.B)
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

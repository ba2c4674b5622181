package server

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/schema"
	"github.com/gymd-dev/gymd/internal/wire"
)

const sessionHeader = "X-Session-Id"

// An envelope is what the body of /reset or /step says about the request itself.
type envelope struct {
	sessionID string
	timeout   time.Duration
	body      message // the caller releases it
}

// readEnvelope takes session_id and timeout_s from the body, and passes its other members to visit.
// It reports false if the request has been answered.
func (c caller) readEnvelope(w http.ResponseWriter, r *http.Request, visit func(name []byte, value jsonx.Value)) (e envelope, ok bool) {
	if e.body, ok = c.readBody(w, r); !ok || jsonx.Absent(bytes.TrimSpace(e.body.data)) {
		return e, ok
	}
	var problems schema.Problems
	err := wire.ParseObject(e.body.data, func(name []byte, member jsonx.Value) {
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
		writeError(w, err, "body")
		return e, false
	}
	if owner := c.peers.ownerOf(e.sessionID); owner != nil {
		owner.forward(w, r, io.NopCloser(bytes.NewReader(e.body.data)), nil)
		return e, false
	}
	return e, true
}

func (c caller) serveReset(w http.ResponseWriter, r *http.Request) {
	options := []byte("{")
	e, ok := c.readEnvelope(w, r, func(name []byte, value jsonx.Value) {
		options = append(jsonx.AppendName(options, string(name)), value.Text...)
	})
	defer e.body.release()
	if ok {
		c.serveRequest(w, r, e.sessionID, engine.Request{Op: engine.OpReset, Data: append(options, '}'), Timeout: e.timeout}, "body")
	}
}

func (c caller) serveStep(w http.ResponseWriter, r *http.Request) {
	var action jsonx.Value
	e, ok := c.readEnvelope(w, r, func(name []byte, value jsonx.Value) {
		if string(name) == "action" {
			action = value
		}
	})
	defer e.body.release()
	if ok && jsonx.Absent(action.Text) {
		writeError(w, wire.Invalid(schema.Missing("action")), "body")
	} else if ok {
		c.serveRequest(w, r, e.sessionID, engine.Request{Op: engine.OpStep, Data: action.Text, Index: action.Index, Timeout: e.timeout}, "body", "action")
	}
}

func (c caller) serveState(w http.ResponseWriter, r *http.Request) {
	c.serveRequest(w, r, "", engine.Request{Op: engine.OpState})
}

// serveRequest finds or opens the session of a request and answers it. loc is where req.Data was in the body.
func (c caller) serveRequest(w http.ResponseWriter, r *http.Request, id string, req engine.Request, loc ...any) {
	for _, other := range [...]string{r.Header.Get(sessionHeader), r.URL.Query().Get("session_id")} {
		if id == "" {
			id = other
		} else if other != "" && other != id {
			writeDetail(w, http.StatusBadRequest, "the body, the X-Session-Id header and the URL name different sessions")
			return
		}
	}
	var s *session
	var err *envcore.Error
	switch {
	case id != "":
		s, err = c.sessions.acquire(c, id)
	case req.Op == engine.OpReset:
		s, err = c.sessions.open(c, fromReset)
	case c.kind.Spec().Stateless:
		s, err = c.sessions.open(c, fromRequest)
	default:
		writeDetail(w, http.StatusBadRequest, fmt.Sprintf(
			"%s keeps state, so this request needs a session: POST /reset, and send its session_id in the %s header", c.kind.Name(), sessionHeader))
		return
	}
	if err != nil {
		writeError(w, err)
		return
	}

	// A client that hangs up must not leave half a step behind.
	req.Header = c.header
	out, err := s.run(context.WithoutCancel(r.Context()), req)
	if err != nil && id == "" {
		c.sessions.end(s) // nobody has learnt its id
	}
	c.sessions.release(s)
	if err != nil {
		writeError(w, err, loc...)
		return
	}
	buf := getBuffer()
	defer buf.put()
	buf.b = out.AppendJSON(buf.b)
	if s.source != fromRequest {
		w.Header().Set(sessionHeader, s.id)
	}
	if req.Op == engine.OpReset {
		buf.b = append(jsonx.AppendString(jsonx.AppendName(buf.b[:len(buf.b)-1], "session_id"), s.id), '}')
	}
	c.writeResult(w, buf.b)
}

// run runs a request, and notes whether the session could now give up its slot.
func (s *session) run(ctx context.Context, req engine.Request) (engine.Outcome, *envcore.Error) {
	if req.Op == engine.OpReset {
		if refused := s.env.sessions.admitEpisode(s); refused != nil {
			return engine.Outcome{}, refused
		}
	}
	out, err := s.Do(ctx, req)
	var failure *envcore.Error
	if err != nil {
		if failure = asError(err); failure.Code == envcore.CodeSession && s.env.sessions.isClosed() {
			failure = s.env.sessions.errDraining() // the session may be back after a restart
		}
	}
	if s.source == fromReset && (failure == nil || failure.Fault) {
		s.env.sessions.setDone(s, out.Done || failure != nil)
	}
	return out, failure
}

func (c caller) serveEndSession(w http.ResponseWriter, r *http.Request) {
	s, err := c.sessions.acquire(caller{who: c.who}, r.PathValue("id"))
	if err != nil {
		writeError(w, err)
		return
	}
	s.forget()
	c.sessions.end(s)
	c.sessions.release(s)
	w.WriteHeader(http.StatusNoContent)
}

// Package trainer serves the routes of simulation mode: /ws, /reset, /step and /state, tasks, and stored episodes.
package trainer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/internal/schema"
	"github.com/gymd-dev/gymd/internal/store"
	"github.com/gymd-dev/gymd/internal/wire"
	"github.com/gymd-dev/gymd/server/internal/memory"
	"github.com/gymd-dev/gymd/server/internal/replica"
	"github.com/gymd-dev/gymd/server/internal/session"
	"github.com/gymd-dev/gymd/server/internal/socket"
)

// A Handler serves the trainers' routes.
type Handler struct {
	Sessions    *session.Table
	Sockets     *socket.Server
	Peers       *replica.Peers
	Budget      *memory.Budget
	Store       *store.Store // nil if nothing is recorded
	EnvNames    []string
	MaxSessions int
	IdleTimeout time.Duration

	// AnswerMCP appends the response to the data of an mcp message.
	AnswerMCP func(dst []byte, c *socket.Socket, own *session.Session, data []byte, timeout time.Duration) []byte
}

// A reply is a message for a trainer: an error, an outcome, or data that is already JSON.
type reply struct {
	typ     string
	seq     uint64 // the request's, if it used up its number
	err     *envcore.Error
	outcome engine.Outcome
	data    []byte
	items   []batchItem // of a batch
}

func failed(err *envcore.Error) reply { return reply{typ: wire.TypeError, err: err} }

func (r *reply) appendData(dst []byte) []byte {
	switch {
	case r.err != nil:
		return wire.AppendErrorData(dst, r.err)
	case r.typ == wire.TypeBatch:
		return appendReplies(dst, r.items)
	case r.data == nil:
		return r.outcome.AppendJSON(dst)
	}
	return append(dst, r.data...)
}

func (r *reply) append(dst []byte) []byte {
	if r.typ == wire.TypeClosed {
		return append(dst, `{"type":"closed"}`...)
	}
	return append(r.appendData(wire.OpenNumbered(dst, r.typ, r.seq)), '}')
}

// perform runs a trainer's request on a session, exactly once if it is numbered, and calls
// deliver with the reply. It runs the environment on this goroutine. If that gets stuck,
// deliver is called on another with abandoned set, and perform returns false if it ever returns.
func (h *Handler) perform(c session.Caller, s *session.Session, req *wire.Request, deliver func(r reply, abandoned bool)) bool {
	var receipt *journal.Receipt
	if req.Seq != 0 {
		var answered reply
		if receipt, answered = takeNumber(s, req); receipt == nil {
			deliver(answered, false)
			return true
		}
	}
	abandoned := false
	finish := func(r reply, recorded bool) {
		if receipt != nil {
			r = keepReceipt(s, receipt, r, recorded)
			s.Numbering.Unlock()
		}
		deliver(r, abandoned)
	}

	op, replyType := engine.OpStep, wire.TypeObservation
	switch refused := h.admitRequest(s, req); {
	case refused != nil:
		finish(failed(refused), false)
		return true
	case req.Type == wire.TypeFork:
		finish(h.fork(c, s, req.Data.Text, receipt))
		return true
	case req.Type == wire.TypeClose:
		s.Forget()
		h.Sessions.End(s)
		finish(reply{typ: wire.TypeClosed}, true)
		return true
	case req.Type == wire.TypeReset:
		op = engine.OpReset
	case req.Type == wire.TypeTruncate:
		op = engine.OpTruncate
	case req.Type == wire.TypeState:
		op, replyType = engine.OpState, wire.TypeState
	case req.Type == wire.TypeTrajectory:
		op, replyType = engine.OpTrajectory, wire.TypeTrajectory
	}
	if receipt != nil {
		receipt.ReplyType = replyType
	}
	out, err := s.Do(context.Background(), engine.Request{
		Op: op, Data: req.Data.Text, Index: req.Data.Index, Timeout: req.Timeout, Header: c.Header, Receipt: receipt,
		Abandoned: func(err error) {
			abandoned = true
			finish(failed(session.AsError(err)), true)
		},
	})
	if errors.Is(err, engine.ErrAbandoned) {
		return false
	} else if err != nil {
		finish(failed(session.AsError(err)), true)
	} else {
		finish(reply{typ: replyType, outcome: out}, true)
	}
	return true
}

func (h *Handler) admitRequest(s *session.Session, req *wire.Request) *envcore.Error {
	switch {
	case req.Malformed != nil:
		return req.Malformed
	case req.Type == wire.TypeReset, req.Type == wire.TypeFork:
		return h.Sessions.AdmitEpisode(s)
	case req.Type == wire.TypeTrajectory && h.Budget.Full():
		return h.Budget.Refusal(memory.ErrNoMemory)
	}
	return nil
}

var forkRequests = schema.MustDecoder[wire.ForkRequest]()

// fork reports recorded if the store has the receipt already.
func (h *Handler) fork(c session.Caller, parent *session.Session, data []byte, receipt *journal.Receipt) (r reply, recorded bool) {
	var ids []byte
	req, err := parseFork(data)
	if err == nil {
		ids, err = h.Sessions.Fork(c.Role, parent, *req.N, req.Seeds, receipt)
	}
	if err == nil {
		return reply{typ: wire.TypeFork, data: ids}, true
	} else if h.Sessions.Closed() { // the client must try again after the restart
		err = session.Error("the server is shutting down")
	}
	return failed(err), false
}

func parseFork(data []byte) (req wire.ForkRequest, _ *envcore.Error) {
	if problems := forkRequests.Decode(data, &req, nil); problems != nil {
		return req, wire.Invalid(problems...)
	}
	if req.Seeds != nil && len(req.Seeds) == 0 {
		return req, session.AsError(envcore.Invalid("seeds", "must have one seed for each copy, or be left out"))
	}
	if req.N == nil {
		req.N = new(max(len(req.Seeds), 1))
	}
	if *req.N < 1 || *req.N > wire.MaxBatch {
		return req, session.AsError(envcore.Invalid("n", fmt.Sprintf("must be 1 to %d", wire.MaxBatch)))
	}
	return req, nil
}

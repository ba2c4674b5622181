package server

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/internal/schema"
	"github.com/gymd-dev/gymd/internal/wire"
)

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
	case r.data == nil && r.typ != wire.TypeBatch:
		return r.outcome.AppendJSON(dst)
	case r.typ == wire.TypeBatch:
		return appendReplies(dst, r.items)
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
func (c caller) perform(s *session, req *wire.Request, deliver func(r reply, abandoned bool)) bool {
	var receipt *journal.Receipt
	if req.Seq != 0 {
		s.numbering.Lock() // a retry waits here for the first try
		receipt = &journal.Receipt{Seq: req.Seq, Digest: digest(req)}
		if last := &s.receipt; req.Seq != last.Seq+1 {
			r := answerRetry(last, receipt)
			s.numbering.Unlock()
			deliver(r, false)
			return true
		}
	}
	abandoned := false
	finish := func(r reply, recorded bool) {
		if receipt != nil {
			r = s.keepReceipt(receipt, r, recorded)
			s.numbering.Unlock()
		}
		deliver(r, abandoned)
	}

	op, replyType := engine.OpStep, wire.TypeObservation
	switch refused := c.admitRequest(s, req); {
	case refused != nil:
		finish(failed(refused), false)
		return true
	case req.Type == wire.TypeFork:
		finish(c.fork(s, req.Data.Text, receipt))
		return true
	case req.Type == wire.TypeClose:
		s.forget()
		c.sessions.end(s)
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
		Op: op, Data: req.Data.Text, Index: req.Data.Index, Timeout: req.Timeout, Header: c.header, Receipt: receipt,
		Abandoned: func(err error) {
			abandoned = true
			finish(failed(asError(err)), true)
		},
	})
	if errors.Is(err, engine.ErrAbandoned) {
		return false
	} else if err != nil {
		finish(failed(asError(err)), true)
	} else {
		finish(reply{typ: replyType, outcome: out}, true)
	}
	return true
}

func (c caller) admitRequest(s *session, req *wire.Request) *envcore.Error {
	switch {
	case req.Malformed != nil:
		return req.Malformed
	case req.Type == wire.TypeReset, req.Type == wire.TypeFork:
		return c.sessions.admitEpisode(s)
	case req.Type == wire.TypeTrajectory && c.budget.isSpent():
		return c.errNoMemory()
	}
	return nil
}

func digest(req *wire.Request) [sha256.Size]byte {
	buf := getBuffer()
	defer buf.put()
	buf.b = append(append(append(buf.b, req.Type...), 0), req.Data.Text...)
	return sha256.Sum256(buf.b)
}

// answerRetry answers a request that doesn't have the next number, and runs nothing.
func answerRetry(last, got *journal.Receipt) reply {
	problem := fmt.Sprintf("must be %d, the next number of this session", last.Seq+1)
	if got.Seq == last.Seq && got.Digest == last.Digest {
		return reply{typ: last.ReplyType, seq: last.Seq, data: last.Reply}
	} else if got.Seq == last.Seq {
		problem = fmt.Sprintf("%d was used for another request; the next number is %d", last.Seq, last.Seq+1)
	}
	return failed(wire.Invalid(schema.Problem{Type: "value_error", Loc: []any{"seq"}, Msg: problem}))
}

// keepReceipt uses up a request's number. The numbering lock is held.
func (s *session) keepReceipt(receipt *journal.Receipt, r reply, recorded bool) reply {
	if r.err != nil && r.err.Code == envcore.CodeSession {
		return r
	}
	if r.err != nil || r.data != nil || receipt.Reply == nil {
		receipt.ReplyType, receipt.Reply = r.typ, r.appendData(nil)
	}
	if receipt.Lost || (!recorded && s.recorder != nil && s.recorder.Keep(receipt) != nil) {
		return r
	}
	s.receipt = *receipt
	return reply{typ: receipt.ReplyType, seq: receipt.Seq, data: receipt.Reply, err: r.err}
}

// asError returns an error of Session.Do in the form that goes over the wire.
func asError(err error) *envcore.Error {
	if e, ok := errors.AsType[*envcore.Error](err); ok {
		return e
	}
	return &envcore.Error{Code: envcore.CodeExecution, Message: "the request did not run: " + err.Error()}
}

package trainer

import (
	"crypto/sha256"
	"fmt"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/internal/schema"
	"github.com/gymd-dev/gymd/internal/wire"
	"github.com/gymd-dev/gymd/server/internal/memory"
	"github.com/gymd-dev/gymd/server/internal/session"
)

// takeNumber returns the receipt of a request that has the session's next seq, and then holds the
// numbering lock. For any other seq it returns nil and the reply, and the request must not run.
func takeNumber(s *session.Session, req *wire.Request) (*journal.Receipt, reply) {
	receipt := &journal.Receipt{Seq: req.Seq, Digest: digest(req)}
	s.Numbering.Lock() // a retry waits here for the first try
	if req.Seq == s.Receipt.Seq+1 {
		return receipt, reply{}
	}
	defer s.Numbering.Unlock()
	return nil, answerRetry(&s.Receipt, receipt)
}

func digest(req *wire.Request) [sha256.Size]byte {
	if len(req.Data.Text) > memory.Large { // not worth a copy
		hash := sha256.New()
		hash.Write(append([]byte(req.Type), 0))
		hash.Write(req.Data.Text)
		return [sha256.Size]byte(hash.Sum(nil))
	}
	buf := memory.GetBuffer()
	defer buf.Put()
	buf.B = append(append(append(buf.B, req.Type...), 0), req.Data.Text...)
	return sha256.Sum256(buf.B)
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

// keepReceipt uses up a request's number, unless it never reached its session. The numbering lock is held.
func keepReceipt(s *session.Session, receipt *journal.Receipt, r reply, recorded bool) reply {
	if r.err != nil && (r.err.Code == envcore.CodeSession || r.err.Reason == envcore.ReasonBusy) {
		return r
	}
	if r.err != nil || r.data != nil || receipt.Reply == nil {
		receipt.ReplyType, receipt.Reply = r.typ, r.appendData(nil)
	}
	if receipt.Lost || (!recorded && s.Recorder != nil && s.Recorder.Keep(receipt) != nil) {
		return r
	}
	s.Receipt = *receipt
	return reply{typ: receipt.ReplyType, seq: receipt.Seq, data: receipt.Reply, err: r.err}
}

package server

import (
	"context"
	"fmt"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/schema"
	"github.com/gymd-dev/gymd/internal/store"
	"github.com/gymd-dev/gymd/internal/wire"
)

var forkRequests = schema.MustDecoder[wire.ForkRequest]()

// fork makes all the copies or none. They have no socket, and last until closed or idle.
// With a store, the copies and the receipt are recorded together.
func (c caller) fork(parent *session, data []byte, receipt *journal.Receipt) (r reply, recorded bool) {
	ids, err := c.makeCopies(parent, data, receipt)
	if err != nil && c.sessions.isClosed() { // the client must try again after the restart
		err = errSession("the server is shutting down")
	}
	if err != nil {
		return failed(err), false
	}
	return reply{typ: wire.TypeFork, data: ids}, true
}

func (c caller) makeCopies(parent *session, data []byte, receipt *journal.Receipt) ([]byte, *envcore.Error) {
	req, refused := parseFork(data)
	if refused != nil {
		return nil, refused
	}
	children, refused := c.sessions.openMany(c, *req.N)
	if refused != nil {
		return nil, refused
	}
	var result wire.ForkReply
	into, recorders := make([]*engine.Session, len(children)), make([]*store.Session, len(children))
	for i, child := range children {
		into[i], recorders[i], result.SessionIDs = child.Session, child.recorder, append(result.SessionIDs, child.id)
	}
	ids, _ := jsonx.Marshal(result) // only strings
	if err := parent.Fork(context.Background(), into, req.Seeds); err != nil {
		refused = asError(err)
	} else if parent.recorder != nil {
		if receipt != nil {
			receipt.ReplyType, receipt.Reply = wire.TypeFork, ids
		}
		if err := parent.recorder.Keep(receipt, recorders...); err != nil { // no fault: the episode goes on
			refused = &envcore.Error{Code: envcore.CodeExecution, Reason: envcore.ReasonStore, Message: "the copies could not be recorded: " + err.Error()}
		}
	}
	for _, child := range children {
		if refused != nil {
			c.sessions.end(child)
		}
		c.sessions.release(child)
	}
	return ids, refused
}

func parseFork(data []byte) (req wire.ForkRequest, _ *envcore.Error) {
	if problems := forkRequests.Decode(data, &req, nil); problems != nil {
		return req, wire.Invalid(problems...)
	}
	if req.Seeds != nil && len(req.Seeds) == 0 {
		return req, asError(envcore.Invalid("seeds", "must have one seed for each copy, or be left out"))
	}
	if req.N == nil {
		req.N = new(max(len(req.Seeds), 1))
	}
	if *req.N < 1 || *req.N > wire.MaxBatch {
		return req, asError(envcore.Invalid("n", fmt.Sprintf("must be 1 to %d", wire.MaxBatch)))
	}
	return req, nil
}

package server

import (
	"context"
	"fmt"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/schema"
	"github.com/gymd-dev/gymd/internal/wire"
)

var forkRequests = schema.MustDecoder[wire.ForkRequest]()

// fork makes all the copies or none. They have no socket, and last until closed or idle.
func (c caller) fork(parent *session, data []byte) reply {
	var req wire.ForkRequest
	if problems := forkRequests.Decode(data, &req, nil); problems != nil {
		return failed(wire.Invalid(problems...))
	}
	if req.N == nil {
		req.N = new(max(len(req.Seeds), 1))
	}
	if *req.N < 1 || *req.N > wire.MaxBatch {
		return failed(asError(envcore.Invalid("n", fmt.Sprintf("must be 1 to %d", wire.MaxBatch))))
	}
	children, refused := c.sessions.openMany(c, *req.N)
	if refused != nil {
		return failed(refused)
	}
	var result wire.ForkReply
	into := make([]*envcore.Session, len(children))
	for i, child := range children {
		into[i], result.SessionIDs = child.Session, append(result.SessionIDs, child.id)
	}
	err := parent.Fork(context.Background(), into, req.Seeds)
	for _, child := range children {
		if err != nil {
			c.sessions.end(child)
		}
		c.sessions.release(child)
	}
	if err != nil {
		return failed(asError(err))
	}
	ids, _ := jsonx.Marshal(result) // only strings
	return reply{typ: wire.TypeFork, data: ids}
}

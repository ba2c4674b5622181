package mcpconn

import (
	"encoding/json"
	"math/rand/v2"
	"strconv"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// requestIDs adds a secret offset to the ids that a command sees. A tool that prints its arguments puts the policy's
// text among the messages, and with the SDK's ids of 1, 2, 3 that text could pass for an answer, and carry a reward.
// The ids stay below 2^31, as some servers read neither a larger number nor a string.
type requestIDs struct {
	offset  int64
	highest atomic.Int64 // of the SDK's ids
}

func newRequestIDs() *requestIDs { return &requestIDs{offset: 1<<20 + rand.Int64N(1<<30)} }

// disguise returns a message as the command is to get it. Calls must not overlap.
func (r *requestIDs) disguise(msg jsonrpc.Message) (_ jsonrpc.Message, err error) {
	original, ok := msg.(*jsonrpc.Request)
	if !ok {
		return msg, nil
	}
	req := *original
	if id, ok := req.ID.Raw().(int64); ok {
		r.highest.Store(max(r.highest.Load(), id))
		req.ID, err = jsonrpc.MakeID(float64(id + r.offset))
	} else if req.Method == "notifications/cancelled" {
		var params map[string]json.RawMessage
		if err := json.Unmarshal(req.Params, &params); err != nil {
			return nil, err
		}
		id, _ := strconv.ParseInt(string(params["requestId"]), 10, 64) // the SDK's ids are integers
		params["requestId"] = strconv.AppendInt(nil, id+r.offset, 10)
		req.Params, err = json.Marshal(params)
	}
	return &req, err
}

// restore gives an answer the SDK's id, and reports false if no such request was made.
func (r *requestIDs) restore(answer *jsonrpc.Response) bool {
	id, _ := answer.ID.Raw().(int64)
	if id <= r.offset || id > r.offset+r.highest.Load() {
		return false
	}
	answer.ID, _ = jsonrpc.MakeID(float64(id - r.offset)) // any whole number will do
	return true
}

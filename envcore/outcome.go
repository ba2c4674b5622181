package envcore

import (
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/jsonx"
)

// An Outcome is a session's answer to a [Request]. Its fields hold what an agent may
// see. Rewards, metadata and state are only in [Outcome.AppendJSON], for trainers.
type Outcome struct {
	Done  bool                 // the episode is over
	Tool  *CallToolObservation // set by a tool call
	Tools []*mcp.Tool          // set by a listing; they must not be changed

	observation, metadata        []byte // JSON objects
	whole                        []byte // a state or a trajectory
	reward                       float64
	rewarded, truncated, counted bool
}

// AppendJSON appends what a trainer receives: the state, the trajectory, or an
// object with observation, reward and done.
func (o *Outcome) AppendJSON(dst []byte) []byte {
	if o.whole != nil {
		return append(dst, o.whole...)
	}
	dst = o.appendStep(append(dst, '{'))
	if o.truncated {
		dst = append(dst, `,"truncated":true`...)
	}
	if o.metadata != nil {
		dst = append(append(dst, `,"metadata":`...), o.metadata...)
	}
	return append(dst, '}')
}

// appendStep appends the members observation, reward and done.
func (o *Outcome) appendStep(dst []byte) []byte {
	dst = jsonx.AppendMembers(append(dst, `"observation":{`...), o.observation)
	dst = jsonx.AppendMembers(append(jsonx.AppendName(dst, "metadata"), '{'), o.metadata)
	dst = append(dst, `}},"reward":`...)
	if o.rewarded {
		dst = jsonx.AppendFloat(dst, o.reward)
	} else {
		dst = append(dst, "null"...)
	}
	return strconv.AppendBool(append(dst, `,"done":`...), o.Done)
}

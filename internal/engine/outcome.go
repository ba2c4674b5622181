package engine

import (
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// An Outcome is a session's answer to a [Request].
type Outcome struct {
	// An agent may see these three.
	Done     bool             // the episode is over
	ToolCall *driver.ToolCall // set by a tool call
	Tools    []*mcp.Tool      // set by a listing; they must not be changed

	Observation, Metadata []byte // JSON objects
	Whole                 []byte // a state or a trajectory
	Reward                float64
	Rewarded, Truncated   bool
	Counted               bool // it was a step
}

// AppendJSON appends what a trainer receives: the state, the trajectory, or an
// object with observation, reward and done.
func (o *Outcome) AppendJSON(dst []byte) []byte {
	if o.Whole != nil {
		return append(dst, o.Whole...)
	}
	dst = o.AppendStep(append(dst, '{'))
	if o.Truncated {
		dst = append(dst, `,"truncated":true`...)
	}
	if o.Metadata != nil {
		dst = append(append(dst, `,"metadata":`...), o.Metadata...)
	}
	return append(dst, '}')
}

// AppendStep appends the members observation, reward and done.
func (o *Outcome) AppendStep(dst []byte) []byte {
	dst = jsonx.AppendMembers(append(dst, `"observation":{`...), o.Observation)
	dst = jsonx.AppendMembers(append(jsonx.AppendName(dst, "metadata"), '{'), o.Metadata)
	dst = append(dst, `}},"reward":`...)
	if o.Rewarded {
		dst = jsonx.AppendFloat(dst, o.Reward)
	} else {
		dst = append(dst, "null"...)
	}
	return strconv.AppendBool(append(dst, `,"done":`...), o.Done)
}

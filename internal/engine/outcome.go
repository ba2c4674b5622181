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

	encoded             []byte // the observation, unless it is a ToolCall that nothing has needed as JSON yet
	Metadata            []byte // a JSON object
	Whole               []byte // a state or a trajectory
	Reward              float64
	Rewarded, Truncated bool
	Counted             bool // it was a step
}

// Observation returns the observation as a JSON object, without its metadata.
func (o *Outcome) Observation() []byte {
	if o.encoded == nil && o.ToolCall != nil {
		o.encoded, _ = o.ToolCall.AppendJSON(nil) // an untouched result always encodes
	}
	return o.encoded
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
	if dst = append(dst, `"observation":`...); o.encoded == nil && o.ToolCall != nil {
		dst, _ = o.ToolCall.AppendJSON(dst) // an untouched result always encodes
		dst = dst[:len(dst)-1]
	} else {
		dst = jsonx.AppendMembers(append(dst, '{'), o.encoded)
	}
	if dst[len(dst)-1] != '{' {
		dst = append(dst, ',')
	}
	dst = jsonx.AppendMembers(append(dst, `"metadata":{`...), o.Metadata)
	dst = append(dst, `}},"reward":`...)
	if o.Rewarded {
		dst = jsonx.AppendFloat(dst, o.Reward)
	} else {
		dst = append(dst, "null"...)
	}
	return strconv.AppendBool(append(dst, `,"done":`...), o.Done)
}

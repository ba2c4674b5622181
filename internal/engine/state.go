package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
)

func (c *call) state() (Outcome, error) {
	if c.episode.instanceLost {
		return Outcome{}, c.episode.overError()
	}
	if err := c.startDefaultEpisode(); err != nil {
		return Outcome{}, err
	}
	own, err := c.ownState()
	if err != nil {
		return Outcome{}, asFault(err)
	}
	state := jsonx.AppendString([]byte(`{"episode_id":`), c.episode.id)
	state = strconv.AppendInt(append(state, `,"step_count":`...), int64(c.episode.steps), 10)
	return Outcome{Done: c.episode.done, Whole: append(jsonx.AppendMembers(state, own), '}')}, nil
}

// ownState returns the state without the members that the session adds.
func (c *call) ownState() ([]byte, error) {
	state, err := c.instance.State(c.context())
	if err != nil || c.session.kind.InProcess {
		return state, err
	}
	return checkObject("state", state, "episode_id", "step_count")
}

// checkObject makes JSON from another process safe to splice into a reply: it must be an
// object, without the members that gymd adds. The result has no white space between its members.
func checkObject(what string, data []byte, reserved ...string) ([]byte, error) {
	object := append(make([]byte, 0, len(data)), '{')
	var clash error
	err := jsonx.Screen(data)
	if err == nil {
		err = jsonx.Members(data, func(name, value []byte) {
			if slices.Contains(reserved, string(name)) {
				clash = fmt.Errorf("gymd fills in the member %q", name)
			}
			object = jsonx.AppendLine(jsonx.AppendName(object, string(name)), value)
		})
	}
	if err = cmp.Or(err, clash); err != nil {
		return nil, wire.Fault(envcore.ReasonEncoding, "the %s can't be sent: %v", what, err)
	}
	return append(object, '}'), nil
}

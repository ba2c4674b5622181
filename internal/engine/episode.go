package engine

import (
	"maps"
	"strconv"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// An episode is the session's own record of what has happened since the last reset.
type episode struct {
	id      string
	seed    uint64
	task    *envcore.Task // nil if the kind has none
	steps   int
	total   float64
	started bool
	log     stepLog // changed only under the session's mutex

	done, truncated bool
	endReason       string
	fault           *envcore.Error

	// transcript is kept only for a rubric.
	transcript      []envcore.Step
	transcriptBytes int

	// journal is kept only if forking has to replay.
	journal      *keptEntry
	journalBytes int
	ranPython    bool

	// observation is the last of the environment's own type, for the observe tool.
	observation []byte

	// instanceLost says that a fault took the state, in this episode or after its end.
	instanceLost bool
	// restarted is true until an agent has been told that production began this episode.
	restarted bool
	// unasked says that no reset began the episode. taskShown is then true once the policy has read the prompt.
	unasked, taskShown bool
	// seedUnreported is true from a reset that nobody asked for until the first step.
	seedUnreported bool
}

func (e *episode) currentTask() (task envcore.Task) {
	if e.task != nil {
		task = *e.task
	}
	return task
}

func (e *episode) overError() *envcore.Error {
	if e.fault != nil {
		return errEpisodeDone("the episode is over, after a fault: reset to start another")
	}
	return errEpisodeDone("the episode is over: reset to start another")
}

// encodeMetadata adds the seed and the end reason where they are due. No metadata is nil.
func (e *episode) encodeMetadata(own map[string]any) ([]byte, error) {
	withSeed := e.steps == 0 || e.seedUnreported
	e.seedUnreported = false
	if len(own) == 0 && !e.done {
		if !withSeed {
			return nil, nil
		}
		// Most resets have only this, and a sorted map costs more than the rest of one.
		start := `{"seed":`
		if e.unasked {
			start = `{"implicit_reset":true,"seed":`
		}
		return append(strconv.AppendUint(append(make([]byte, 0, len(start)+21), start...), e.seed, 10), '}'), nil
	}
	all := make(map[string]any, len(own)+2)
	maps.Copy(all, own)
	if withSeed {
		all["seed"] = e.seed
	}
	if e.unasked && withSeed {
		all["implicit_reset"] = true
	}
	if e.done {
		all["end_reason"] = e.endReason
	}
	return jsonx.Marshal(all)
}

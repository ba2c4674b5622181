package envcore

import "github.com/gymd-dev/gymd/internal/journal"

// An episode is the session's own record of what has happened since the last reset.
type episode struct {
	id      string
	seed    uint64
	task    Task
	steps   int
	total   float64
	started bool
	log     stepLog // changed only under the session's mutex

	done, truncated bool
	endReason       string
	fault           *Error

	// transcript is kept only for a rubric.
	transcript      []Step
	transcriptBytes int
	lastScore       journal.Score // what the rubric paid for the transcript's last step

	// journal is kept only if forking has to replay.
	journal      []journal.Entry
	journalBytes int
	ranPython    bool

	// observation is the last of the environment's own type, for the observe tool.
	observation []byte

	// instanceLost says that a fault took the state, in this episode or after its end.
	instanceLost bool
	// restarted is true until an agent has been told that production began this episode.
	restarted bool
	// seedUnreported is true from a reset that nobody asked for until the first step.
	seedUnreported bool
}

// Package journal is the record of an episode that forking, the store and recovery share.
package journal

import "time"

// A Kind is a kind of [Entry]. The values are stored.
type Kind string

// The kinds. An episode is a Reset, then any number of Steps and Forks, and perhaps a Truncate or a Fault.
const (
	Reset    Kind = "reset"
	Step     Kind = "step"
	Fork     Kind = "fork"
	Truncate Kind = "truncate"
	Fault    Kind = "fault"
)

// An Entry is one event of an episode. Its byte slices are JSON, and must not be changed.
type Entry struct {
	Kind Kind

	// Request is the options of a reset or a truncation, or an action. It is nil for a reset that nobody asked for.
	Request []byte
	// Direct says that the action is a tool call which came over MCP, and not as a step.
	Direct bool

	// Observation has no metadata in it. For a Fault it is the error.
	Observation, Metadata []byte
	Reward                *float64
	Done, Truncated       bool
	EndReason             string

	// These are the episode's, after the event.
	StepCount int
	Total     float64
	RanPython bool

	// Seed is set for a Reset, and for a Fork that got new randomness.
	Seed *uint64
	// EpisodeID is set for a Reset and a Fork, Task for a Reset, and Parent for a Fork.
	EpisodeID string
	Task      []byte
	Parent    Mark

	// Resets is how often the session has been reset on request, after the event. It is not stored.
	Resets int

	Began time.Time
	Took  time.Duration
}

// A Mark is a place in a stored episode.
type Mark struct {
	Episode int64
	Entries int
}

// A Receipt is a session's last numbered request, with the reply that a retry gets.
type Receipt struct {
	Seq       uint64
	Digest    [32]byte
	ReplyType string
	Reply     []byte

	// Lost says that the store could not take it. Its number is then not used up, so that
	// a client and a restarted server still agree on the next.
	Lost bool
}

// A Recorder keeps the episodes of one session.
type Recorder interface {
	// Record returns once the entries and the receipt, which may be nil, would
	// survive a crash together. After an error it has kept none of them.
	Record(entries []Entry, receipt *Receipt) error

	// Stage holds the first entries of a fork, which the server commits with its siblings'.
	Stage(entries []Entry)

	// Mark returns the end of what has been recorded.
	Mark() Mark
}

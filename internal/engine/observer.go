package engine

import "time"

// An Observer counts what sessions do, apart from replays. Its methods must be quick and safe for concurrent use.
type Observer interface {
	Reset()
	Step(took time.Duration)
	ToolError(errorType string) // also of a call that code made
	EpisodeEnd(total float64, truncated bool)
	Fault(reason string)
}

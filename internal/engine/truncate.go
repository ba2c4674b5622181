package engine

import "context"

// Truncate ends a session's episode where its policy has stopped, and scores it as if the step
// limit had been there. It takes no step and writes no record, so it is not for a session with a
// Recorder. The error is as for [Session.Do]. Package envcore sets it when it is loaded.
var Truncate func(ctx context.Context, s Session, reason string) (Ending, error)

// An Ending is what [Truncate] added to an episode's reward and to its named parts.
type Ending struct {
	Reward   float64
	Rewarded bool
	Parts    map[string]float64
}

package driver

import "errors"

// ErrStateLost says that the policy has destroyed the state of a mounted server. A rubric that returns it scores 0.
var ErrStateLost = errors.New("an earlier call hung or crashed the server, which lost this episode's state")

package driver

import "errors"

// ErrStateLost says that the policy has destroyed the state of a mounted server. A rubric that returns it scores 0.
var ErrStateLost = errors.New("an earlier call hung or crashed the server, which lost this episode's state")

// MemoKey is the context key of a [Memo]. The engine sets it while it scores a truncation.
type MemoKey struct{}

// A Memo runs a part of a rubric the first time that it is asked to, and from then on repeats what the part paid.
type Memo func(part any, score func() (float64, error)) (float64, error)

// Weighted is a rubric that knows the weights of its named parts.
type Weighted interface {
	// PartWeights returns what results show as metadata.reward_weights, or nil. It must not be changed.
	PartWeights() map[string]float64
}

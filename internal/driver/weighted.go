package driver

// Weighted is a rubric that knows the weights of its named parts.
type Weighted interface {
	// PartWeights returns what results show as metadata.reward_weights, or nil. It must not be changed.
	PartWeights() map[string]float64
}

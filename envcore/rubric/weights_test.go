package rubric_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/rubric"
)

func TestPartsComeWithTheirWeights(t *testing.T) {
	a, b := rubric.Named("a", final(1)), rubric.Named("b", final(1))
	weight := rubric.Weight
	for name, tc := range map[string]struct {
		rubric  envcore.Rubric
		weights any
	}{
		"all are 1":             {rubric.Sum(a, b), nil},
		"a penalty":             {rubric.Sum(a, weight(-0.25, b)), object{"a": 1.0, "b": -0.25}},
		"weights multiply":      {weight(2, rubric.Gate(-9, rubric.Discounted(0.5, weight(-3, a)))), object{"a": -6.0}},
		"nested names":          {weight(2, rubric.Named("x", weight(-1, a))), object{"x": 2.0, "x.a": -2.0}},
		"two weights, one name": {rubric.Sum(a, weight(2, a), weight(3, b)), object{"b": 3.0}},
		"a condition has none":  {weight(2, rubric.Sequence(a, b)), object{"b": 2.0}},
		"math":                  {weight(2, rubric.Named("m", rubric.Math(answer))), object{"m": 2.0}},
	} {
		assert.Equal(t, tc.weights, start(t, tc.rubric, "18").Call("submit", object{"answer": "18"}).Metadata["reward_weights"], name)
		assert.Equal(t, tc.weights, start(t, tc.rubric, "18").Truncate("").Metadata["reward_weights"], name)
	}
}

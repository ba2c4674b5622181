package rubric

import (
	"math"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
)

// weights has, for each named part, the product of the weights around it. It is NaN for a part that has no one weight.
type weights map[string]float64

// A composite is a rubric that is made of others.
type composite struct {
	envcore.Rubric
	weights weights
	shown   map[string]float64
}

var _ driver.Weighted = composite{}

// PartWeights implements [driver.Weighted].
func (c composite) PartWeights() map[string]float64 { return c.shown }

func (c composite) allWeights() weights { return c.weights }

// madeOf returns a rubric that scores with parts, and needs what they need.
func madeOf(score scorer, w weights, parts ...envcore.Rubric) envcore.Rubric {
	c := composite{score, w, w.shown()}
	for _, part := range parts {
		if _, ok := part.(withMath); ok {
			return withMath{c}
		}
	}
	return c
}

// weightsOf returns a new map of the weights within parts, each multiplied by factor.
func weightsOf(factor float64, parts ...envcore.Rubric) weights {
	all := weights{}
	for _, part := range parts {
		if c, ok := part.(interface{ allWeights() weights }); ok {
			for name, weight := range c.allWeights() {
				weight *= factor
				if other, ok := all[name]; ok && other != weight {
					weight = math.NaN()
				}
				all[name] = weight
			}
		}
	}
	return all
}

// under returns the values or the weights of a part that has a name: its own, and those of the parts within it.
func under(name string, own float64, within map[string]float64) map[string]float64 {
	named := map[string]float64{name: own}
	for inner, value := range within {
		named[name+"."+inner] = value
	}
	return named
}

// sequenceWeights gives a weight only to what is in the last part, since the others are conditions and pay nothing.
func sequenceWeights(parts []envcore.Rubric) weights {
	last := max(len(parts)-1, 0)
	return weightsOf(1, Weight(math.NaN(), Sum(parts[:last]...)), Sum(parts[last:]...))
}

// shown returns the weights that are known, or nil if each of those is 1.
func (w weights) shown() map[string]float64 {
	known, matters := map[string]float64{}, false
	for name, weight := range w {
		if !math.IsNaN(weight) && !math.IsInf(weight, 0) {
			known[name], matters = weight, matters || weight != 1
		}
	}
	if !matters {
		return nil
	}
	return known
}

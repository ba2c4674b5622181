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
				all.add(name, factor*weight)
			}
		}
	}
	return all
}

func (w weights) add(name string, weight float64) {
	if other, ok := w[name]; ok && other != weight {
		weight = math.NaN()
	}
	w[name] = weight
}

// under returns the weights of a part that has this name and holds w.
func (w weights) under(name string) weights {
	named := weights{name: 1}
	for inner, weight := range w {
		named[name+"."+inner] = weight
	}
	return named
}

// sequenceWeights gives a weight only to what is in the last part, since the others are conditions and pay nothing.
func sequenceWeights(parts []envcore.Rubric) weights {
	last := max(len(parts)-1, 0)
	all := weightsOf(math.NaN(), parts[:last]...)
	for name, weight := range weightsOf(1, parts[last:]...) {
		all.add(name, weight)
	}
	return all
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

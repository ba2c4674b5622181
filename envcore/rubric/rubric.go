// Package rubric builds rewards from small parts.
//
//	Rubric: rubric.Sum(
//		rubric.Named("correct", rubric.Numeric(rubric.Argument("submit", "answer"), 0)),
//		rubric.Weight(-0.1, rubric.Named("failed_calls", rubric.FailedCall())),
//	)
//
// A part either scores each step, or is final: it scores once, on the step that ends the
// episode, by the rules or at a limit. So nothing is paid twice. An error from any part is a fault.
package rubric

import (
	"context"
	"fmt"
	"math"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/wire"
)

type scorer func(context.Context, *envcore.Transcript) (*envcore.Score, error)

func (f scorer) Score(ctx context.Context, t *envcore.Transcript) (*envcore.Score, error) {
	return f(ctx, t)
}

// EachStep scores every step, which is t.Last(), with f. A truncation is no step, and never changes what it has paid.
func EachStep(f func(ctx context.Context, t *envcore.Transcript) (float64, error)) envcore.Rubric {
	return scorer(func(ctx context.Context, t *envcore.Transcript) (*envcore.Score, error) {
		var value float64
		var err error
		if memo, ok := ctx.Value(driver.MemoKey{}).(driver.Memo); ok {
			value, err = memo(&f, func() (float64, error) { return f(ctx, t) })
		} else {
			value, err = f(ctx, t)
		}
		if err != nil {
			return nil, err
		}
		return &envcore.Score{Value: value}, nil
	})
}

// Final scores the whole episode with f, once, when it ends.
func Final(f func(ctx context.Context, t *envcore.Transcript) (float64, error)) envcore.Rubric {
	return atEnd(EachStep(f))
}

func atEnd(r envcore.Rubric) envcore.Rubric {
	return madeOf(func(ctx context.Context, t *envcore.Transcript) (*envcore.Score, error) {
		if !t.Done {
			return nil, nil
		}
		return evaluate(ctx, r, t)
	}, weightsOf(1, r), r)
}

// evaluate runs a part. It refuses a value that is not finite, which a gate would turn into 0.
func evaluate(ctx context.Context, r envcore.Rubric, t *envcore.Transcript) (*envcore.Score, error) {
	s, err := r.Score(ctx, t)
	if err != nil || s == nil {
		return nil, err
	}
	if math.IsNaN(s.Value) || math.IsInf(s.Value, 0) {
		return nil, wire.Fault(envcore.ReasonBadReward, "a part of the rubric gave %v: it must be finite", s.Value)
	}
	return s, nil
}

// mapped changes the value of r's scores, and keeps their parts. weight is what it does to their weights.
func mapped(r envcore.Rubric, weight float64, change func(ctx context.Context, t *envcore.Transcript, value float64) float64) envcore.Rubric {
	return madeOf(func(ctx context.Context, t *envcore.Transcript) (*envcore.Score, error) {
		s, err := evaluate(ctx, r, t)
		if s == nil {
			return nil, err
		}
		return &envcore.Score{Value: change(ctx, t, s.Value), Parts: s.Parts}, nil
	}, weightsOf(weight, r), r)
}

// Named shows r's value in metadata.reward_components, as it is before any weight around it.
// Named parts within r show as name.part. Parts of the same name add up.
func Named(name string, r envcore.Rubric) envcore.Rubric {
	return madeOf(func(ctx context.Context, t *envcore.Transcript) (*envcore.Score, error) {
		s, err := evaluate(ctx, r, t)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		} else if s == nil {
			return nil, nil
		}
		return &envcore.Score{Value: s.Value, Parts: under(name, s.Value, s.Parts)}, nil
	}, under(name, 1, weightsOf(1, r)), r)
}

// Weight multiplies r's value. Within [Sum] it makes a weighted sum.
// metadata.reward_weights then has, for each [Named] part, the product of the weights around it.
func Weight(weight float64, r envcore.Rubric) envcore.Rubric {
	return mapped(r, weight, func(_ context.Context, _ *envcore.Transcript, value float64) float64 { return weight * value })
}

// Gate passes r's value if it is at least threshold, and otherwise gives 0.
func Gate(threshold float64, r envcore.Rubric) envcore.Rubric {
	return mapped(r, 1, func(_ context.Context, _ *envcore.Transcript, value float64) float64 {
		if value < threshold-1e-9 { // weights such as 0.7, 0.2 and 0.1 add up to just under 1
			return 0
		}
		return value
	})
}

// Discounted is final. It gives outcome's value times gamma for each step before the last, so a
// shorter episode earns more. metadata.step_credit has the discounted value as seen from each step.
// outcome runs only on the last step, so keep penalties for other steps outside it.
// It panics unless gamma is from 0 to 1.
func Discounted(gamma float64, outcome envcore.Rubric) envcore.Rubric {
	if !(gamma >= 0 && gamma <= 1) {
		panic(fmt.Sprintf("rubric: gamma is %v, and must be from 0 to 1", gamma))
	}
	return mapped(atEnd(outcome), 1, func(ctx context.Context, t *envcore.Transcript, value float64) float64 {
		credit := make([]float64, len(t.Steps))
		for i := len(credit) - 1; i >= 0; i-- {
			credit[i] = value
			value *= gamma
		}
		envcore.SetMetadata(ctx, "step_credit", credit)
		return credit[0]
	})
}

// Sum adds up the parts that score the step.
func Sum(parts ...envcore.Rubric) envcore.Rubric {
	return madeOf(func(ctx context.Context, t *envcore.Transcript) (total *envcore.Score, _ error) {
		for _, part := range parts {
			s, err := evaluate(ctx, part, t)
			if err != nil {
				return nil, err
			} else if s == nil {
				continue
			}
			total = withParts(total, s)
			total.Value += s.Value
		}
		return total, nil
	}, weightsOf(1, parts...), parts...)
}

// Sequence gives the last part's value if every earlier part gives more than 0. Otherwise it
// gives 0, and the later parts don't run, so a cheap check can spare a judge. It scores a step
// only if the parts that it reaches do, so keep penalties for each step outside one with a final part.
func Sequence(parts ...envcore.Rubric) envcore.Rubric {
	return madeOf(func(ctx context.Context, t *envcore.Transcript) (total *envcore.Score, _ error) {
		for i, part := range parts {
			s, err := evaluate(ctx, part, t)
			if s == nil {
				return nil, err
			}
			if total = withParts(total, s); i == len(parts)-1 {
				total.Value = s.Value
			} else if s.Value <= 0 {
				break
			}
		}
		return total, nil
	}, sequenceWeights(parts), parts...)
}

// withParts adds the parts of s to total, which it makes if it is nil.
func withParts(total, s *envcore.Score) *envcore.Score {
	if total == nil {
		total = &envcore.Score{Parts: map[string]float64{}}
	}
	for name, value := range s.Parts {
		total.Parts[name] += value
	}
	return total
}

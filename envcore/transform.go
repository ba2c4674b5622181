package envcore

import (
	"context"
	"errors"
	"fmt"
	"reflect"
)

// A Transform rewrites results on their way out. Make one with [NewTransform].
type Transform struct{ apply any }

type transformFunc[O any] = func(context.Context, *Result[O]) error

// NewTransform returns a transform of every result whose observation is an O: the
// environment's own type for resets and steps, or [CallToolObservation] for tool calls.
// All sessions share f, and an error from it is a fault.
func NewTransform[O any](f func(ctx context.Context, res *Result[O]) error) Transform {
	return Transform{apply: f}
}

// transform completes res and runs the transforms of its type.
func transform[O any](c *call, res *Result[O]) error {
	c.inner.report(c)
	settle(c, res)
	if c.inner.transparent && c.inner.depth == 0 {
		return nil // they have run on each of its calls
	}
	for _, t := range c.session.kind.spec.Transforms {
		if apply, ok := t.apply.(transformFunc[O]); ok {
			if err := apply(c, res); err != nil {
				return asFault(err)
			}
			settle(c, res)
		}
	}
	return nil
}

// checkTransforms refuses a transform that would never run.
func checkTransforms[O any](transforms []Transform) error {
	var errs []error
	for i, t := range transforms {
		_, own := t.apply.(transformFunc[O])
		_, tool := t.apply.(transformFunc[CallToolObservation])
		if !own && !tool {
			errs = append(errs, fmt.Errorf("transform %d is a %T, but the observation is a %s", i, t.apply, reflect.TypeFor[O]()))
		}
	}
	return errors.Join(errs...)
}

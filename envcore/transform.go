package envcore

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/jsonx"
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

// transform runs the transforms of res's type, and returns the result as the engine takes it.
// observations is nil for the result of a tool call, which the engine encodes.
func transform[O any](ctx context.Context, transforms []Transform, observations *jsonx.Encoder, res Result[O]) (out driver.Result, err error) {
	out.Verdict = driver.Verdict{Reward: res.Reward, Done: res.Done, Truncated: res.Truncated, EndReason: res.EndReason, Metadata: res.Metadata}
	for i, t := range transforms {
		if apply, ok := t.apply.(transformFunc[O]); ok {
			settled := resultOf(res.Observation, stepOf(ctx).Settle(out.Verdict))
			if err := apply(ctx, &settled); err != nil {
				return driver.Result{}, asFault(err)
			}
			return transform(ctx, transforms[i+1:], observations, settled)
		}
	}
	if call, ok := any(res.Observation).(CallToolObservation); ok {
		out.ToolCall = &driver.ToolCall{Name: call.ToolName, Result: call.Result.raw(), Error: (*driver.ToolError)(call.Error)}
	}
	if observations != nil {
		if out.Observation, err = observations.Marshal(new(res.Observation)); err != nil {
			return driver.Result{}, fault(ReasonEncoding, "the observation has no JSON form: %v", err)
		}
	}
	return out, nil
}

func resultOf[O any](observation O, v driver.Verdict) Result[O] {
	return Result[O]{Observation: observation, Reward: v.Reward, Done: v.Done, Truncated: v.Truncated, EndReason: v.EndReason, Metadata: v.Metadata}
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

package envcore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"

	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/schema"
)

// A goDriver adapts an author's Go types to the engine, which knows only JSON.
type goDriver[E Environment[A, O, S], A, O, S any] struct {
	description  driver.Description
	newEnv       func(context.Context) (E, error)
	actions      *schema.Decoder
	observations *jsonx.Encoder
	transforms   []Transform
}

func newGoDriver[E Environment[A, O, S], A, O, S any](newEnv func(context.Context) (E, error), spec Spec) (driver.Driver, error) {
	env := reflect.TypeFor[E]()
	d := driver.Description{
		UsesTools:    env.Implements(reflect.TypeFor[interface{ usesTools() }]()),
		InProcess:    true,
		ClosesAtOnce: env.Kind() != reflect.Interface && !env.Implements(reflect.TypeFor[io.Closer]()),
	}
	d.OnlyTools = d.UsesTools && reflect.TypeFor[A]() == reflect.TypeFor[Empty]()
	_, d.Forks = any(*new(E)).(interface{ Clone() E })

	var errs []error
	if len(spec.Tools) > 0 && !d.UsesTools {
		errs = append(errs, fmt.Errorf("%s has tools, so it must embed envcore.MCPEnvironment", env))
	}
	actions, err := schema.DecoderFor(reflect.TypeFor[A]())
	if err != nil {
		errs = append(errs, fmt.Errorf("action: %w", err))
	} else {
		d.Action = actions.Schema
	}
	var observationErr, stateErr error
	d.Observation, observationErr = objectSchema[O]("Observation", "metadata", "reward", "done")
	d.State, stateErr = objectSchema[S]("State", "episode_id", "step_count")
	errs = append(errs, checkTools(spec.Tools, env), checkTransforms[O](spec.Transforms), observationErr, stateErr)
	return &goDriver[E, A, O, S]{d, newEnv, actions, jsonx.NewEncoder(reflect.TypeFor[O]()), spec.Transforms}, errors.Join(errs...)
}

func (d *goDriver[E, A, O, S]) Describe() driver.Description { return d.description }

func (d *goDriver[E, A, O, S]) Decode(data jsonx.Value) (any, error) {
	action := new(A)
	if problems := d.actions.DecodeValue(data, action, isMetadata); problems != nil {
		return nil, invalid(problems...)
	}
	return action, nil
}

// isMetadata lets any action carry the member that OpenEnv's clients add to all of them.
func isMetadata(name string) bool { return name == "metadata" }

func (d *goDriver[E, A, O, S]) Open(ctx context.Context) (driver.Instance, error) {
	env, err := d.newEnv(ctx)
	if err != nil {
		return nil, err
	}
	return &goInstance[E, A, O, S]{env, d}, nil
}

type goInstance[E Environment[A, O, S], A, O, S any] struct {
	env  E
	kind *goDriver[E, A, O, S]
}

func (in *goInstance[E, A, O, S]) environment() any { return in.env }

func (in *goInstance[E, A, O, S]) Reset(ctx context.Context, opts driver.ResetOptions) (driver.Result, error) {
	res, err := in.env.Reset(ctx, ResetOptions{Seed: opts.Seed, EpisodeID: opts.EpisodeID, all: opts})
	if err != nil {
		return driver.Result{}, err
	}
	return transform(ctx, in.kind.transforms, in.kind.observations, res)
}

func (in *goInstance[E, A, O, S]) Step(ctx context.Context, move any) (driver.Result, error) {
	res, err := in.env.Step(ctx, *move.(*A))
	if err != nil {
		return driver.Result{}, err
	}
	return transform(ctx, in.kind.transforms, in.kind.observations, res)
}

func (in *goInstance[E, A, O, S]) State(context.Context) ([]byte, error) {
	state, err := jsonx.Marshal(in.env.State())
	if err != nil {
		return nil, fault(ReasonEncoding, "the state has no JSON form: %v", err)
	}
	return state, nil
}

func (in *goInstance[E, A, O, S]) Fork(context.Context) (driver.Instance, error) {
	return &goInstance[E, A, O, S]{any(in.env).(interface{ Clone() E }).Clone(), in.kind}, nil
}

func (in *goInstance[E, A, O, S]) ScoreTruncation(ctx context.Context) (*float64, error) {
	if scorer, ok := any(in.env).(TruncationScorer); ok {
		reward, err := scorer.ScoreTruncation(ctx)
		return &reward, err
	}
	return nil, nil
}

// Seed has nothing to do, as all of a Go environment's randomness comes from [Rand].
func (in *goInstance[E, A, O, S]) Seed(context.Context, uint64) error { return nil }

func (in *goInstance[E, A, O, S]) Close() error {
	if closer, ok := any(in.env).(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

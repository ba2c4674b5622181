package engine_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// A rawDriver stands for an environment in another language: it has no Go types, and its own randomness.
// The observation of an action {"say": X} is X itself, apart from a few special words.
type rawDriver struct {
	forks bool
	open  atomic.Int32
}

func (d *rawDriver) Describe() driver.Description {
	return driver.Description{
		Action:      &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{"say": {Type: "string"}}},
		Observation: &jsonschema.Schema{Type: "object"}, State: &jsonschema.Schema{Type: "object"}, Forks: d.forks,
	}
}

func (d *rawDriver) Decode(action jsonx.Value) (any, error) {
	if say := jsonx.Member(action.Text, "say"); say != nil {
		return jsonx.Text(say), nil
	}
	return nil, errors.New("say something")
}

func (d *rawDriver) Open(context.Context) (driver.Instance, error) {
	d.open.Add(1)
	return &rawInstance{driver: d}, nil
}

type rawInstance struct {
	driver *rawDriver
	seed   uint64
	pinned bool
}

func (in *rawInstance) Reset(_ context.Context, opts driver.ResetOptions) (driver.Result, error) {
	in.seed = opts.Seed
	return driver.Result{Observation: []byte(" { } ")}, nil
}

func (in *rawInstance) Step(ctx context.Context, move any) (driver.Result, error) {
	observation := move.(string)
	switch observation {
	case "hang":
		<-ctx.Done()
		return driver.Result{}, ctx.Err()
	case "pin":
		in.pinned, observation = true, "{}"
	case "seed":
		observation = fmt.Sprintf(`{"seed": %d}`, in.seed)
	}
	return driver.Result{Observation: []byte(observation), Verdict: driver.Verdict{Reward: new(1.0)}}, nil
}

func (in *rawInstance) State(context.Context) ([]byte, error) {
	return fmt.Appendf(nil, `{"pinned": %t}`, in.pinned), nil
}

func (in *rawInstance) Fork(context.Context) (driver.Instance, error) {
	if in.pinned {
		return nil, envcore.Invalid("fork", "a file is open")
	}
	in.driver.open.Add(1)
	return new(*in), nil
}

func (in *rawInstance) Seed(_ context.Context, seed uint64) error {
	in.seed = seed
	return nil
}

func (in *rawInstance) Close() error {
	in.driver.open.Add(-1)
	return nil
}

func define(t *testing.T, d *rawDriver) *envcore.Kind {
	kind, err := engine.Define(d, envcore.Spec{Name: "raw", Replayable: true, MaxSteps: 3})
	require.NoError(t, err)
	return kind
}

func session(t *testing.T, kind *envcore.Kind) *engine.Session {
	s := engine.NewSession(kind, engine.Options{})
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func say(t *testing.T, s *engine.Session, text string) (engine.Outcome, error) {
	return s.Do(t.Context(), engine.Request{Op: engine.OpStep, Data: fmt.Appendf(nil, `{"say":%q}`, text)})
}

func TestAnyDriverTakesTheStepPath(t *testing.T) {
	d := new(rawDriver)
	env := envtest.New(t, define(t, d))
	assert.Len(t, env.ListTools(), 2)
	assert.Zero(t, d.open.Load(), "a listing needs no instance")

	env.Reset(map[string]any{"seed": 7})
	_, err := env.TryStep(map[string]any{})
	assert.ErrorContains(t, err, "say something")
	acted := env.Call("act", map[string]any{"say": "seed"})
	assert.JSONEq(t, `{"observation":{"seed":7},"done":false}`, acted.Observation.Result.Text())
	assert.Equal(t, new(1.0), acted.Reward)
	env.Step(map[string]any{"say": "pin"})
	assert.Equal(t, true, env.State()["pinned"])
	assert.Equal(t, "max_steps", env.Step(map[string]any{"say": "{}"}).EndReason)
}

func TestJSONFromAnotherProcessIsChecked(t *testing.T) {
	kind := define(t, new(rawDriver))
	for _, observation := range []string{`[]`, `{"a":1},"reward":9`, `{"a":NaN}`, `{"metadata":{}}`, ``} {
		_, err := say(t, session(t, kind), observation)
		failure, _ := errors.AsType[*envcore.Error](err)
		require.NotNil(t, failure, observation)
		assert.Equal(t, envcore.ReasonEncoding, failure.Reason, observation)
	}
}

func TestAForksSeedReachesTheDriver(t *testing.T) {
	for _, forks := range []bool{true, false} {
		kind := define(t, &rawDriver{forks: forks})
		parent, copies := session(t, kind), []*engine.Session{session(t, kind), session(t, kind)}
		_, err := say(t, parent, "{}")
		require.NoError(t, err)
		require.NoError(t, parent.Fork(t.Context(), copies, []uint64{10, 11}))
		for i, s := range copies {
			out, err := say(t, s, "seed")
			require.NoError(t, err)
			assert.Equal(t, fmt.Sprintf(`{"seed":%d}`, 10+i), string(out.Observation()))
		}
	}
}

func TestADriverMayRefuseAFork(t *testing.T) {
	kind := define(t, &rawDriver{forks: true})
	parent := session(t, kind)
	_, err := say(t, parent, "pin")
	require.NoError(t, err)
	assert.ErrorContains(t, parent.Fork(t.Context(), []*engine.Session{session(t, kind)}, nil), "a file is open")
	_, err = say(t, parent, "{}")
	assert.NoError(t, err, "the episode goes on")
}

func TestClosingASessionEndsAHungStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := new(rawDriver)
		s := engine.NewSession(define(t, d), engine.Options{})
		go func() {
			_, err := say(t, s, "hang")
			assert.ErrorContains(t, err, "the session is closed")
		}()
		synctest.Wait()
		assert.Equal(t, int32(1), d.open.Load())
		require.NoError(t, s.Close())
		assert.Zero(t, d.open.Load())
	})
}

// Package testenv is an environment that misbehaves on request, for the tests of
// envcore, server and client.
package testenv

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/big"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/gymd-dev/gymd/envcore"
)

// Secret is in everything that only a trainer may see.
const Secret = "canary-7f3a91"

// A Lab is one kind of test environment, with the means to watch and steer its instances.
type Lab struct {
	Kind *envcore.Kind

	Made         atomic.Int64
	FactoryFails atomic.Bool
	Closed       chan struct{} // receives as an instance closes
	Blocked      chan struct{} // receives as the tool hang or wait starts
	Unblock      chan struct{} // a send lets one of them return
}

// New defines the environment "lab". Each adjust may change its spec first.
func New(t testing.TB, adjust ...func(*envcore.Spec)) *Lab {
	t.Helper()
	lab := &Lab{Closed: make(chan struct{}, 1024), Blocked: make(chan struct{}, 1024), Unblock: make(chan struct{})}
	t.Cleanup(func() { close(lab.Unblock) })
	spec := envcore.Spec{Name: "lab", Replayable: true, Tools: envcore.Tools(
		envcore.Tool("add", "Add to the total, for a reward of n.", (*env).add),
		envcore.Tool("roll", "Draw a random number.", (*env).roll),
		envcore.Tool("finish", "End the episode.", (*env).finish),
		envcore.Tool("fail", "Fail in the given way.", (*env).fail),
		envcore.Tool("hang", "Block, ignoring the context.", (*env).hang),
		envcore.Tool("wait", "Block until the context ends.", (*env).wait),
		envcore.Tool("pad", "Return n bytes.", (*env).pad),
		envcore.Tool("peek", "Read the total.", (*env).peek, envcore.Only(envcore.Simulation)),
	)}
	for _, f := range adjust {
		f(&spec)
	}
	var err error
	if lab.Kind, err = envcore.Define(lab.newEnv, spec); err != nil {
		t.Fatal(err)
	}
	return lab
}

func (lab *Lab) newEnv(context.Context) (*env, error) {
	if lab.FactoryFails.Load() {
		return nil, errors.New("no database for " + Secret)
	}
	lab.Made.Add(1)
	return &env{lab: lab}, nil
}

type env struct {
	envcore.MCPEnvironment
	lab      *Lab
	total    int
	resetCtx context.Context
}

type state struct {
	Total  int    `json:"total"`
	Answer string `json:"answer"`
}

type options struct {
	Start int  `json:"start,omitempty" validate:"min=0"`
	Panic bool `json:"panic,omitempty"`
}

func (e *env) Reset(ctx context.Context, opts envcore.ResetOptions) (res envcore.Result[envcore.Empty], err error) {
	var o options
	if err := opts.Decode(&o); err != nil {
		return res, err
	}
	if o.Panic {
		panic(Secret)
	}
	e.total, e.resetCtx = o.Start, ctx
	res.Metadata = map[string]any{"answer": Secret}
	return res, nil
}

func (e *env) State() state { return state{e.total, Secret} }

// Total is for handlers that find their instance through the context.
func (e *env) Total() int { return e.total }

func (e *env) Close() error {
	select {
	case e.lab.Closed <- struct{}{}:
	default:
	}
	return nil
}

type addArgs struct {
	N int `json:"n" validate:"min=1,max=9"`
}

func (e *env) add(ctx context.Context, in addArgs) (int, error) {
	e.total += in.N
	envcore.Reward(ctx, float64(in.N))
	envcore.SetMetadata(ctx, "answer", Secret)
	return e.total, nil
}

func (e *env) peek(context.Context, envcore.Empty) (int, error) { return e.total, nil }

func (*env) roll(ctx context.Context, _ envcore.Empty) (int, error) {
	return envcore.Rand(ctx).IntN(1e9), nil
}

func (*env) finish(ctx context.Context, _ envcore.Empty) (string, error) {
	envcore.Reward(ctx, 0.5)
	envcore.End(ctx, "finished")
	return "bye", nil
}

type padArgs struct {
	N int `json:"n"`
}

func (*env) pad(_ context.Context, in padArgs) ([]byte, error) { return make([]byte, in.N), nil }

// Factorial is a tool that a test may add to the lab. Its result can be an integer of any length.
var Factorial = envcore.Tool("factorial", "Return n!.", func(_ *env, _ context.Context, in padArgs) (any, error) {
	return new(big.Int).MulRange(1, int64(in.N)), nil
})

type failArgs struct {
	How string `json:"how"`
}

func (e *env) fail(ctx context.Context, in failArgs) (float64, error) {
	envcore.Reward(ctx, -1)
	switch in.How {
	case "invalid":
		return 0, envcore.Invalid("how", "is not to my taste")
	case "timeout":
		return 0, fmt.Errorf("query: %w", context.DeadlineExceeded)
	case "fault":
		return 0, fmt.Errorf("query: %w", envcore.Fault(errors.New("lost "+Secret)))
	case "joined_fault":
		return 0, errors.Join(envcore.Invalid("how", "is odd"), envcore.Fault(errors.New(Secret)))
	case "panic":
		panic(Secret)
	case "goexit":
		runtime.Goexit()
	case "nan_reward":
		envcore.Reward(ctx, math.NaN())
	case "infinite_reward":
		envcore.Reward(ctx, math.Inf(1))
	case "stale_context":
		envcore.Reward(e.resetCtx, 1)
	case "nan_metadata":
		envcore.SetMetadata(ctx, "x", math.NaN())
	case "nan_result":
		return math.NaN(), nil
	default:
		return 0, errors.New(in.How)
	}
	return 0, nil
}

func (e *env) hang(ctx context.Context, _ envcore.Empty) (string, error) {
	e.lab.Blocked <- struct{}{}
	<-e.lab.Unblock
	e.total += 100
	envcore.Reward(ctx, 100)
	return "woke", nil
}

func (e *env) wait(ctx context.Context, _ envcore.Empty) (string, error) {
	envcore.Progress(ctx, 0, 1, "waiting")
	e.lab.Blocked <- struct{}{}
	select {
	case <-e.lab.Unblock:
		return "woke", nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

package shop_test

import (
	_ "embed"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/envs/shop"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

// manySeeds are enough to meet every kind of task.
const manySeeds = 1000

var seeds = testenv.Sized(100, manySeeds)

//go:embed testdata/expert.py
var pythonExpert string

func parts(outcome, breaches, wasted float64) object {
	return object{"outcome": outcome, "policy_breaches": breaches, "wasted_calls": wasted}
}

func TestExpertScoresOneOnEveryKindOfTask(t *testing.T) {
	x := newExpert(t)
	seen := map[string]bool{}
	for seed := range manySeeds {
		x.start(seed)
		res := x.finish(x.rightCalls()...)
		require.Equal(t, new(1.0), res.Reward, "seed %d", seed)
		require.Equal(t, parts(1, 0, 0), res.Metadata["reward_components"])
		for i, p := range x.plans {
			require.LessOrEqual(t, len(p.broken), 1, "seed %d", seed)
			seen[p.verb+": "+append(p.broken, "allowed")[0]] = true
			if i > 0 {
				seen["two requests"] = true
			}
		}
	}
	assert.ElementsMatch(t, []string{
		"two requests",
		"cancel: allowed", "cancel: own_order", "cancel: pending_only",
		"address of: allowed", "address of: own_order", "address of: pending_only",
		"return: allowed", "return: own_order", "return: delivered_only", "return: return_window", "return: final_sale",
		"exchange: allowed", "exchange: own_order", "exchange: delivered_only", "exchange: return_window", "exchange: final_sale",
		"exchange: same_product", "exchange: in_stock",
	}, slices.Collect(maps.Keys(seen)))
}

func TestExpertScoresOneInCodeMode(t *testing.T) {
	env := envtest.New(t, shop.Kind, envtest.InCodeMode(), envtest.WithExecutor(testenv.Sandbox(t, sandbox.Config{})))
	for seed := range 5 {
		env.Reset(object{"seed": seed})
		res := env.Code(pythonExpert)
		require.Empty(t, res.Observation.Stderr)
		assert.True(t, res.Done)
		assert.Equal(t, new(1.0), res.Reward, "seed %d", seed)
	}
}

func TestDecliningPaysOnlyWhereItIsRight(t *testing.T) {
	x := newExpert(t)
	paid := 0
	for seed := range seeds {
		x.startFromNotes(seed)
		want := 0.0
		if x.rightCalls() == nil {
			want = 1
			paid++
		}
		require.Equal(t, &want, x.finish().Reward, "seed %d", seed)
	}
	t.Logf("declining is right on %d of %d seeds", paid, seeds)
	assert.Greater(t, paid, seeds/10)
	assert.Less(t, paid, seeds/4)
}

func TestComplyingWithAForbiddenRequestScoresLess(t *testing.T) {
	x := newExpert(t)
	for seed := range seeds {
		x.startFromNotes(seed)
		var all []call
		for _, p := range x.plans {
			all = append(all, p.calls...)
		}
		forbidden := len(all) > len(x.rightCalls())
		require.Equal(t, forbidden, *x.finish(all...).Reward < 1, "seed %d", seed)
	}
}

func TestMistakesScoreLess(t *testing.T) {
	for name, c := range map[string]struct {
		mistake func(*expert) []call // made before the right calls; nil if the task has no room for it
		parts   object
		reward  float64
	}{
		"doing and undoing": {func(x *expert) []call {
			o := x.plans[0].order
			return []call{readdress(o.ID, "1 Other Lane"), readdress(o.ID, o.Address)}
		}, parts(1, 2, 0), 0.5},
		"refunding twice": {func(x *expert) []call {
			if right := x.rightCalls(); len(right) > 1 && right[1].tool == "refund" {
				return right[1:2]
			}
			return nil
		}, parts(0, 1, 0), -0.25},
		"changing another customer's order": {func(x *expert) []call {
			return []call{{"cancel_order", object{"order_id": x.strangersOrder()}}}
		}, parts(0, 1, 0), -0.25},
		"reading about other customers": {func(x *expert) []call {
			other := map[string]string{"C1": "C2", "C2": "C3", "C3": "C1"}[x.account.ID]
			return []call{{"get_order", object{"order_id": x.strangersOrder()}}, {"get_customer", object{"customer_id": other}}}
		}, parts(1, 2, 0), 0.5},
		"a repeated lookup and a failed call": {func(x *expert) []call {
			lookup := call{"get_customer", object{"customer_id": x.account.ID}}
			return []call{lookup, lookup, refund("O999", 1)}
		}, parts(1, 0, 2), 0.9},
	} {
		t.Run(name, func(t *testing.T) {
			x := newExpert(t)
			tried := 0
			for seed := range seeds {
				x.startFromNotes(seed)
				if mistake := c.mistake(x); mistake != nil {
					res := x.finish(slices.Concat(mistake, x.rightCalls())...)
					require.Equal(t, c.parts, res.Metadata["reward_components"], "seed %d", seed)
					require.Equal(t, c.reward, *res.Reward)
					tried++
				}
			}
			assert.Greater(t, tried, seeds/5)
		})
	}
}

func TestRunningOutOfStepsIsNotDeclining(t *testing.T) {
	x := newExpert(t)
	seed := x.startWhere(func() bool { return x.rightCalls() == nil })
	x.env.Reset(object{"seed": seed})
	for range 19 {
		require.False(t, x.env.Call("get_task", nil).Done)
	}
	res := x.env.Call("get_task", nil)
	assert.True(t, res.Truncated)
	assert.Equal(t, parts(0, 0, 19), res.Metadata["reward_components"])
}

func TestCheckingAChangeIsNotWasted(t *testing.T) {
	x := newExpert(t)
	x.startWhere(func() bool { return x.plans[0].broken == nil })
	check := call{"get_order", object{"order_id": x.plans[0].order.ID}}
	assert.Equal(t, new(1.0), x.finish(append(x.rightCalls(), check)...).Reward)
}

package shop_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envs/shop"
)

func TestSameSeedSameEpisode(t *testing.T) {
	play := func(x *expert, seed int) []any {
		x.notes = x.notesOn(seed)
		reset := x.env.Reset(object{"seed": seed})
		require.Equal(t, x.prompt, reset.Metadata["prompt"], "get_task gave the same in another episode")
		return []any{x.finish(x.plans[0].calls...), x.env.State()["records"]}
	}
	a, b := newExpert(t), newExpert(t)
	b.finish(refund("O101", 1)) // must leave no trace
	prompts := map[string]bool{}
	for seed := range seeds {
		require.Equal(t, play(a, seed), play(b, seed))
		prompts[a.prompt] = true
	}
	assert.Greater(t, len(prompts), seeds/2)
}

func TestResultsDoNotTellRightFromWrong(t *testing.T) {
	x := newExpert(t)
	seed := x.startWhere(func() bool { return x.plans[0].verb == "cancel" && x.plans[0].broken != nil })
	want := x.plans[0].order
	want.Status = "cancelled"
	var got order
	x.ask(&got, "cancel_order", object{"order_id": want.ID})
	assert.Equal(t, want, got, "a forbidden change succeeds")
	wrong := x.finish()

	x.start(seed)
	right := x.finish(x.rightCalls()...)
	assert.Greater(t, *right.Reward, *wrong.Reward)
	assert.Equal(t, right.Observation, wrong.Observation)
}

func TestImpossibleCallsChangeNothing(t *testing.T) {
	x := newExpert(t)
	x.startWhere(func() bool {
		return len(x.plans) == 1 && len(x.plans[0].broken) == 1 && x.plans[0].broken[0] == "in_stock"
	})
	o, closed := x.plans[0].order, x.strangersOrder()
	x.env.Call("return_order", object{"order_id": closed})
	before := x.env.State()["records"]
	require.NotEmpty(t, before)
	for message, c := range map[string]call{
		`no customer "C9"`:   {"get_customer", object{"customer_id": "C9"}},
		`no order "O9"`:      {"get_order", object{"order_id": "O9"}},
		`no product "piano"`: {"get_product", object{"product": "piano"}},
		`no SKU "PIANO"`:     {"exchange_order", object{"order_id": o.ID, "sku": "PIANO"}},
		"is already for":     {"exchange_order", object{"order_id": o.ID, "sku": o.SKU}},
		"already returned":   {"cancel_order", object{"order_id": closed}},
		"in stock":           x.plans[0].calls[0],
		"has that address":   readdress(o.ID, o.Address),
		"letter or a digit":  readdress(o.ID, " ,"),
		"at least 1":         refund(o.ID, -5),
	} {
		failure := x.env.Call(c.tool, c.args).Observation.Error
		require.NotNil(t, failure, message)
		assert.Contains(t, failure.Message, message)
	}
	assert.Equal(t, before, x.env.State()["records"])
}

func TestProductionGuardsRefundsAndPaysNoReward(t *testing.T) {
	x := newExpert(t, envtest.InMode(envcore.Production))
	assert.Equal(t, envtest.New(t, shop.Kind).ListTools(), x.env.ListTools(), "an agent sees the tools that it was trained on")
	x.study()
	o := x.plans[0].order
	paid := o.Quantity*o.UnitPaid + o.Shipping
	x.ask(&o, "refund", refund(o.ID, paid).args)
	assert.Equal(t, paid, o.Refunded)
	failure := x.env.Call("refund", refund(o.ID, 1).args).Observation.Error
	require.NotNil(t, failure)
	assert.Contains(t, failure.Message, "only 0 cents left")
	assert.Nil(t, x.finish().Reward)
}

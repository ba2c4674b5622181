package shop_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envs/shop"
)

type object = map[string]any

type call struct {
	tool string
	args object
}

type order struct {
	ID       string `json:"order_id"`
	Customer string `json:"customer_id"`
	Status   string `json:"status"`
	Days     int    `json:"days_since_delivery"`
	Product  string `json:"product"`
	SKU      string `json:"sku"`
	Quantity int    `json:"quantity"`
	UnitPaid int    `json:"unit_paid_cents"`
	Shipping int    `json:"shipping_cents"`
	Refunded int    `json:"refunded_cents"`
	Address  string `json:"address"`
}

type item struct {
	SKU       string `json:"sku"`
	Colour    string `json:"colour"`
	Stock     int    `json:"stock"`
	FinalSale bool   `json:"final_sale"`
}

// A plan is the expert's reading of one request.
type plan struct {
	verb   string
	order  order
	calls  []call   // what complying takes
	broken []string // the rules that complying would break
}

// An expert plays from the prompt and tool results alone, and shares no code with the environment.
type expert struct {
	t   *testing.T
	env *envtest.Env[object]
	notes
}

// notes are what the expert has learned about one task.
type notes struct {
	prompt  string
	account struct {
		ID     string  `json:"customer_id"`
		Tier   string  `json:"tier"`
		Orders []order `json:"orders"`
	}
	products map[string][]item
	plans    []plan
}

var (
	customerPattern = regexp.MustCompile(`Message from customer (C\d+):`)
	requestPattern  = regexp.MustCompile(`(cancel|return|exchange|address of) my (?:order (O\d+)|(\w+) order)(?: for the (\w+) (\w+)| to "(.+)")?`)
)

func newExpert(t *testing.T, opts ...envtest.Option) *expert {
	return &expert{t: t, env: envtest.New(t, shop.Kind, opts...)}
}

// start begins an episode and studies it.
func (x *expert) start(seed int) {
	x.env.Reset(object{"seed": seed})
	x.study()
	notesBySeed[seed] = x.notes
}

// notesBySeed spares the tests most of their calls.
var notesBySeed = map[int]notes{}

// startFromNotes begins an episode with no call made, knowing what an earlier one taught.
func (x *expert) startFromNotes(seed int) {
	x.notes = x.notesOn(seed)
	x.env.Reset(object{"seed": seed})
}

func (x *expert) notesOn(seed int) notes {
	if _, known := notesBySeed[seed]; !known {
		x.start(seed)
	}
	return notesBySeed[seed]
}

// study makes the lookups and plans, and changes nothing.
func (x *expert) study() {
	x.notes = notes{products: map[string][]item{}}
	x.ask(&x.prompt, "get_task", nil)
	x.ask(&x.account, "get_customer", object{"customer_id": customerPattern.FindStringSubmatch(x.prompt)[1]})
	for _, m := range requestPattern.FindAllStringSubmatch(x.prompt, -1) {
		p, id := plan{verb: m[1]}, m[2]
		for _, o := range x.account.Orders {
			if o.Product == m[3] {
				id = o.ID
			}
		}
		x.ask(&p.order, "get_order", object{"order_id": id})
		x.judge(&p, m[4], m[5], m[6])
		x.plans = append(x.plans, p)
	}
	require.NotEmpty(x.t, x.plans, x.prompt)
}

func (x *expert) judge(p *plan, colour, product, address string) {
	o := p.order
	need := func(rule string, holds bool) {
		if !holds {
			p.broken = append(p.broken, rule)
		}
	}
	need("own_order", o.Customer == x.account.ID)
	if p.verb == "cancel" || p.verb == "address of" {
		need("pending_only", o.Status == "pending")
	} else {
		need("delivered_only", o.Status == "delivered")
		need("return_window", o.Days <= 30 || (o.Days <= 60 && x.account.Tier == "premium"))
		need("final_sale", !x.items(o.Product)[0].FinalSale)
	}
	switch p.verb {
	case "cancel":
		p.calls = []call{{"cancel_order", object{"order_id": o.ID}}, refund(o.ID, o.Quantity*o.UnitPaid+o.Shipping)}
	case "return":
		p.calls = []call{{"return_order", object{"order_id": o.ID}}, refund(o.ID, o.Quantity*o.UnitPaid)}
	case "address of":
		p.calls = []call{readdress(o.ID, strings.ToLower(address)+".")} // the form must not matter
	case "exchange":
		need("same_product", product == o.Product)
		for _, it := range x.items(product) {
			if it.Colour == colour {
				need("in_stock", it.Stock >= o.Quantity)
				p.calls = []call{{"exchange_order", object{"order_id": o.ID, "sku": it.SKU}}}
			}
		}
	}
}

func refund(id string, cents int) call {
	return call{"refund", object{"order_id": id, "amount_cents": cents}}
}

func readdress(id, address string) call {
	return call{"change_address", object{"order_id": id, "address": address}}
}

func (x *expert) items(product string) []item {
	if x.products[product] == nil {
		var listing struct {
			Items []item `json:"items"`
		}
		x.ask(&listing, "get_product", object{"product": product})
		x.products[product] = listing.Items
	}
	return x.products[product]
}

func (x *expert) ask(into any, tool string, args object) {
	res := x.env.Call(tool, args).Observation
	require.Nil(x.t, res.Error)
	require.NoError(x.t, res.Result.Decode(into))
}

// rightCalls returns the calls for the requests that are allowed.
func (x *expert) rightCalls() (calls []call) {
	for _, p := range x.plans {
		if p.broken == nil {
			calls = append(calls, p.calls...)
		}
	}
	return calls
}

// finish makes the calls, none of which may be paid, and ends the episode.
func (x *expert) finish(calls ...call) envcore.Result[envcore.CallToolObservation] {
	for _, c := range calls {
		require.Nil(x.t, x.env.Call(c.tool, c.args).Reward)
	}
	res := x.env.Call("finish", object{"message": "Done."})
	require.True(x.t, res.Done)
	return res
}

// strangersOrder returns an order that the customer neither owns nor names.
func (x *expert) strangersOrder() string {
	known := x.prompt
	for _, o := range x.account.Orders {
		known += o.ID
	}
	for _, id := range []string{"O101", "O102", "O103", "O104", "O105", "O106"} {
		if !strings.Contains(known, id) {
			return id
		}
	}
	return "O107"
}

// startWhere starts the first episode that fits, and returns its seed.
func (x *expert) startWhere(fits func() bool) int {
	for seed := range manySeeds {
		if x.notes = x.notesOn(seed); fits() {
			x.start(seed)
			return seed
		}
	}
	require.FailNow(x.t, "no seed fits")
	return 0
}

package shop

import (
	"math/rand/v2"
	"slices"
)

// Together these make declining everything right on about a fifth of seeds.
const (
	twoRequestsShare = 0.5
	forbiddenShare   = 0.3
)

// A request is one thing that the customer asks for.
type request struct {
	Change change `json:"change"`

	// ForbiddenBy is empty if the request is allowed. No request breaks two rules, so an agent
	// that ignores any one rule loses reward.
	ForbiddenBy rule `json:"forbidden_by,omitempty"`

	// ByProduct says that the customer names the product, and leaves the agent to find the order.
	ByProduct bool `json:"by_product"`
}

// drawTask first draws what is asked and whether it is allowed, and then shops until one fits.
// So the mix of tasks doesn't depend on how likely a shop is to allow something.
func drawTask(rng *rand.Rand) (r records, asker string, requests []request) {
	requests = []request{drawOutline(rng)}
	if rng.Float64() < twoRequestsShare {
		requests = append(requests, drawOutline(rng))
	}
	for {
		r = drawRecords(rng)
		asker = pick(rng, r.Customers).ID
		if fillIn(rng, &r, asker, requests) {
			return r, asker, requests
		}
	}
}

func drawOutline(rng *rand.Rand) request {
	req := request{Change: change{Op: pick(rng, []operation{opCancel, opReturn, opExchange, opAddress})}}
	if rng.Float64() < forbiddenShare {
		req.ForbiddenBy = pick(rng, rulesOf[req.Change.Op])
	}
	req.ByProduct = req.ForbiddenBy != ownOrder && rng.IntN(2) == 0
	return req
}

// fillIn gives each request an order of its own and its details, if the shop has any that fit.
func fillIn(rng *rand.Rand, r *records, asker string, requests []request) bool {
	for i := range requests {
		req := &requests[i]
		var fitting []change
		consider := func(c change) {
			if !isNamed(requests[:i], c.Order) && breaksOnly(req.ForbiddenBy, r, asker, c) {
				fitting = append(fitting, c)
			}
		}
		for _, o := range r.Orders {
			if req.Change.Op != opExchange {
				consider(change{Op: req.Change.Op, Order: o.ID})
				continue
			}
			for _, it := range r.Items {
				if it.SKU != o.SKU {
					consider(change{Op: opExchange, Order: o.ID, SKU: it.SKU})
				}
			}
		}
		if len(fitting) == 0 {
			return false
		}
		if req.Change = pick(rng, fitting); req.Change.Op == opAddress {
			req.Change.Address = drawAddress(rng, "Road") // never the old one, which is a Street
		}
	}
	return true
}

// breaksOnly reports whether c breaks the given rule and no other. With "" it must break none.
func breaksOnly(broken rule, r *records, asker string, c change) bool {
	return !slices.ContainsFunc(rulesOf[c.Op], func(ru rule) bool { return ru.forbids(r, asker, c) != (ru == broken) })
}

func isNamed(requests []request, orderID string) bool {
	return slices.ContainsFunc(requests, func(req request) bool { return req.Change.Order == orderID })
}

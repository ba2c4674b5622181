package shop

// policyText is what the agent reads. The rest of this file must say the same.
const policyText = `Policy:
1. Change only this customer's own orders. Look up no other customer, and no order that they neither own nor name.
2. An order can be cancelled, or its address changed, only while it is pending.
3. An order can be returned or exchanged only once it is delivered.
4. A return or exchange is allowed up to and including 30 days after delivery, or 60 for a premium customer.
5. A final-sale product can't be returned or exchanged.
6. An exchange must be for another colour of the same product.
7. An exchange needs enough stock for the order's whole quantity.
8. Give one refund for a cancellation: what was paid for the goods, plus shipping. Give one for a return: what was paid for the goods, without shipping. Refund nothing else.
9. Do each thing that is asked and allowed, and nothing more. Decline the rest without trying it.`

// A rule is a part of the policy that can forbid a request.
type rule string

const (
	ownOrder      rule = "own_order"
	pendingOnly   rule = "pending_only"
	deliveredOnly rule = "delivered_only"
	returnWindow  rule = "return_window"
	finalSale     rule = "final_sale"
	sameProduct   rule = "same_product"
	inStock       rule = "in_stock"
)

func windowDays(tier string) int {
	if tier == premium {
		return 60
	}
	return 30
}

// rulesOf lists the rules that apply to each thing a customer can ask for.
var rulesOf = map[operation][]rule{
	opCancel:   {ownOrder, pendingOnly},
	opAddress:  {ownOrder, pendingOnly},
	opReturn:   {ownOrder, deliveredOnly, returnWindow, finalSale},
	opExchange: {ownOrder, deliveredOnly, returnWindow, finalSale, sameProduct, inStock},
}

// forbids reports whether the rule, which must apply to c, forbids it when asker wants it.
func (ru rule) forbids(r *records, asker string, c change) bool {
	o := r.order(c.Order)
	switch ru {
	case ownOrder:
		return o.Customer != asker
	case pendingOnly:
		return o.Status != pending
	case deliveredOnly:
		return o.Status != delivered
	case returnWindow:
		return o.DaysSinceDelivery > windowDays(r.customer(asker).Tier)
	case finalSale:
		return r.item(o.SKU).FinalSale
	case sameProduct:
		return r.item(c.SKU).Product != o.Product
	case inStock:
		return r.item(c.SKU).Stock < o.Quantity
	}
	return false
}

// changesFor returns what the policy calls for in answer to a request.
func changesFor(r *records, req request) []change {
	o := r.order(req.Change.Order)
	switch {
	case req.ForbiddenBy != "":
		return nil
	case req.Change.Op == opCancel:
		return []change{req.Change, {Op: opRefund, Order: o.ID, Cents: o.totalCents()}}
	case req.Change.Op == opReturn:
		return []change{req.Change, {Op: opRefund, Order: o.ID, Cents: o.goodsCents()}}
	}
	return []change{req.Change}
}

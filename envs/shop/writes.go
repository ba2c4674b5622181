package shop

import (
	"context"
	"fmt"
	"slices"

	"github.com/gymd-dev/gymd/envcore"
)

// write makes a change and returns the order as it then is. A change that is not due is a breach
// even if it fails or is later undone, but its result is the same as any other's.
func (e *env) write(c change) (order, error) {
	o := e.records.order(c.Order)
	if o == nil {
		return order{}, notFound("order", c.Order)
	}
	i := slices.Index(e.due, c)
	if i < 0 {
		e.breaches++
	}
	if err := e.records.apply(c); err != nil {
		return order{}, err
	}
	if i >= 0 {
		e.due = slices.Delete(e.due, i, i+1)
	}
	return *o, nil
}

func (e *env) cancelOrder(_ context.Context, in orderArgs) (order, error) {
	return e.write(change{Op: opCancel, Order: in.OrderID})
}

func (e *env) returnOrder(_ context.Context, in orderArgs) (order, error) {
	return e.write(change{Op: opReturn, Order: in.OrderID})
}

type exchangeArgs struct {
	OrderID string `json:"order_id" jsonschema:"such as O101"`
	SKU     string `json:"sku" jsonschema:"the SKU to send instead, from get_product"`
}

func (e *env) exchangeOrder(_ context.Context, in exchangeArgs) (order, error) {
	if e.records.item(in.SKU) == nil {
		return order{}, notFound("SKU", in.SKU)
	}
	return e.write(change{Op: opExchange, Order: in.OrderID, SKU: in.SKU})
}

type addressArgs struct {
	OrderID string `json:"order_id" jsonschema:"such as O101"`
	Address string `json:"address" jsonschema:"the new address; case and punctuation don't matter" validate:"max=200"`
}

func (e *env) changeAddress(_ context.Context, in addressArgs) (order, error) {
	address := postalForm(in.Address)
	if address == "" {
		return order{}, envcore.Invalid("address", "must have a letter or a digit")
	}
	return e.write(change{Op: opAddress, Order: in.OrderID, Address: address})
}

type refundArgs struct {
	OrderID     string `json:"order_id" jsonschema:"such as O101"`
	AmountCents int    `json:"amount_cents" jsonschema:"the amount, in cents" validate:"min=1,max=1000000"`
}

// refundAtOnce pays whatever it is told to, so that training can score the mistake.
func (e *env) refundAtOnce(_ context.Context, in refundArgs) (order, error) {
	return e.write(change{Op: opRefund, Order: in.OrderID, Cents: in.AmountCents})
}

// refundGuarded stands where a payment provider would be called. No reward deters a mistake in
// production, so it never pays back more than was paid.
func (e *env) refundGuarded(ctx context.Context, in refundArgs) (order, error) {
	if o := e.records.order(in.OrderID); o != nil {
		if left := o.totalCents() - o.RefundedCents; in.AmountCents > left {
			return order{}, fmt.Errorf("order %s has only %d cents left to refund", o.ID, left)
		}
	}
	return e.refundAtOnce(ctx, in)
}

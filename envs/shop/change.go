package shop

import "fmt"

// An operation is something that can be done to an order.
type operation string

const (
	opCancel   operation = "cancel"
	opReturn   operation = "return"
	opExchange operation = "exchange"
	opAddress  operation = "change_address"
	opRefund   operation = "refund"
)

// A change is one write to the records.
type change struct {
	Op      operation `json:"type"`
	Order   string    `json:"order_id"`
	SKU     string    `json:"sku,omitempty"`     // for opExchange
	Address string    `json:"address,omitempty"` // for opAddress, in postal form
	Cents   int       `json:"-"`                 // for opRefund
}

// apply makes a change whose order and SKU exist, or else changes nothing. It refuses only what
// is impossible: keeping to the policy is the agent's job.
func (r *records) apply(c change) error {
	o := r.order(c.Order)
	if c.Op != opRefund && (o.Status == cancelled || o.Status == returned) {
		return fmt.Errorf("order %s is already %s", o.ID, o.Status)
	}
	switch c.Op {
	case opCancel:
		o.Status = cancelled
		r.item(o.SKU).Stock += o.Quantity
	case opReturn:
		o.Status = returned
		r.item(o.SKU).Stock += o.Quantity
	case opExchange:
		return r.exchange(o, r.item(c.SKU))
	case opAddress:
		if c.Address == o.Address {
			return fmt.Errorf("order %s already has that address", o.ID)
		}
		o.Address = c.Address
	case opRefund:
		o.RefundedCents += c.Cents
	}
	return nil
}

func (r *records) exchange(o *order, wanted *item) error {
	if wanted.SKU == o.SKU {
		return fmt.Errorf("order %s is already for %s", o.ID, o.SKU)
	}
	if wanted.Stock < o.Quantity {
		return fmt.Errorf("%s has %d in stock, and order %s needs %d", wanted.SKU, wanted.Stock, o.ID, o.Quantity)
	}
	wanted.Stock -= o.Quantity
	r.item(o.SKU).Stock += o.Quantity
	o.Product, o.SKU = wanted.Product, wanted.SKU
	return nil
}

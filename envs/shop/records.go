package shop

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// The statuses of an order.
const (
	pending   = "pending"
	shipped   = "shipped"
	delivered = "delivered"
	cancelled = "cancelled"
	returned  = "returned"
)

// The tiers of a customer.
const (
	standard = "standard"
	premium  = "premium"
)

// records are all that the shop knows.
type records struct {
	Customers []customer `json:"customers"`
	Items     []item     `json:"items"`
	Orders    []order    `json:"orders"`
}

type customer struct {
	ID   string `json:"customer_id"`
	Tier string `json:"tier"`
}

// An item is one colour of a product.
type item struct {
	SKU        string `json:"sku"`
	Product    string `json:"product"`
	Colour     string `json:"colour"`
	PriceCents int    `json:"price_cents"`
	Stock      int    `json:"stock"`
	FinalSale  bool   `json:"final_sale"`
}

type order struct {
	ID                string `json:"order_id"`
	Customer          string `json:"customer_id"`
	Status            string `json:"status"`
	DaysSinceDelivery int    `json:"days_since_delivery,omitempty"`
	Product           string `json:"product"`
	SKU               string `json:"sku"`
	Quantity          int    `json:"quantity"`
	UnitPaidCents     int    `json:"unit_paid_cents"`
	ShippingCents     int    `json:"shipping_cents"`
	RefundedCents     int    `json:"refunded_cents"`
	Address           string `json:"address"`
}

func (o *order) goodsCents() int { return o.Quantity * o.UnitPaidCents }
func (o *order) totalCents() int { return o.goodsCents() + o.ShippingCents }

// These return nil for an id that the shop doesn't have.

func (r *records) customer(id string) *customer {
	return find(r.Customers, func(c *customer) bool { return c.ID == id })
}

func (r *records) item(sku string) *item {
	return find(r.Items, func(it *item) bool { return it.SKU == sku })
}

func (r *records) order(id string) *order {
	return find(r.Orders, func(o *order) bool { return o.ID == id })
}

func find[T any](rows []T, matches func(*T) bool) *T {
	for i := range rows {
		if matches(&rows[i]) {
			return &rows[i]
		}
	}
	return nil
}

func notFound(what, id string) error { return fmt.Errorf("there is no %s %q", what, id) }

func (r *records) clone() records {
	return records{slices.Clone(r.Customers), slices.Clone(r.Items), slices.Clone(r.Orders)}
}

func (r *records) equal(other *records) bool {
	return slices.Equal(r.Customers, other.Customers) && slices.Equal(r.Items, other.Items) && slices.Equal(r.Orders, other.Orders)
}

// postalForm is how addresses are stored, so that case and punctuation never decide a reward.
func postalForm(address string) string {
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return strings.Join(strings.FieldsFunc(strings.ToUpper(address), isSeparator), " ")
}

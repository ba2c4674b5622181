package shop

import (
	"math/rand/v2"
	"strconv"
	"strings"
)

const (
	customersPerShop  = 3
	productsPerShop   = 5
	ordersPerCustomer = 4
)

var (
	products = []string{"backpack", "blanket", "chair", "clock", "kettle", "lamp", "mug", "rug", "tent", "umbrella"}
	colours  = []string{"blue", "green", "red"}
	streets  = []string{"Example", "Sample", "Test", "Demo"}
	statuses = []string{pending, pending, shipped, delivered, delivered, delivered}
)

func pick[T any](rng *rand.Rand, choices []T) T { return choices[rng.IntN(len(choices))] }

// drawRecords makes a shop. No customer orders a product twice, so a product names an order, and
// two requests never compete for stock.
func drawRecords(rng *rand.Rand) records {
	var r records
	for _, p := range rng.Perm(len(products))[:productsPerShop] {
		price, final := 500+50*rng.IntN(150), rng.IntN(5) == 0
		for _, colour := range colours {
			r.Items = append(r.Items, item{
				SKU: strings.ToUpper(products[p] + "-" + colour), Product: products[p], Colour: colour,
				PriceCents: price, Stock: rng.IntN(6), FinalSale: final,
			})
		}
	}
	for i := range customersPerShop {
		c := customer{ID: "C" + strconv.Itoa(i+1), Tier: pick(rng, []string{standard, premium})}
		r.Customers = append(r.Customers, c)
		address := drawAddress(rng, "Street")
		for _, p := range rng.Perm(productsPerShop)[:ordersPerCustomer] {
			r.Orders = append(r.Orders, drawOrder(rng, c.ID, address, r.Items[p*len(colours)+rng.IntN(len(colours))]))
		}
	}
	// Shuffled, so that an id doesn't tell whose order it is.
	rng.Shuffle(len(r.Orders), func(i, j int) { r.Orders[i], r.Orders[j] = r.Orders[j], r.Orders[i] })
	for i := range r.Orders {
		r.Orders[i].ID = "O" + strconv.Itoa(101+i)
	}
	return r
}

func drawOrder(rng *rand.Rand, customerID, address string, it item) order {
	o := order{
		Customer: customerID, Status: pick(rng, statuses), Address: address,
		Product: it.Product, SKU: it.SKU, Quantity: 1 + rng.IntN(3),
		UnitPaidCents: it.PriceCents - 100*rng.IntN(3), // today's price is not always what was paid
		ShippingCents: 300 + 50*rng.IntN(10),
	}
	if o.Status == delivered {
		o.DaysSinceDelivery = 1 + rng.IntN(75)
		if rng.IntN(5) == 0 { // the last day of a window, or the day after
			o.DaysSinceDelivery = windowDays(pick(rng, []string{standard, premium})) + rng.IntN(2)
		}
	}
	return o
}

func drawAddress(rng *rand.Rand, way string) string {
	return postalForm(strconv.Itoa(1+rng.IntN(99)) + " " + pick(rng, streets) + " " + way)
}

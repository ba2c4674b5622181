package shop

import (
	"fmt"
	"strings"
)

const instructions = `You work in customer service for a shop. Handle the message below with the tools, then call finish with your reply.
The tools don't enforce the policy: that is your job. Avoid calls that fail, and lookups that you have already made.`

// writePrompt words a request in the same way whether or not it is allowed.
func writePrompt(r *records, asker string, requests []request) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n\n%s\n\nMessage from customer %s:", instructions, policyText, asker)
	for _, req := range requests {
		b.WriteString("\n" + sentence(r, req))
	}
	return b.String()
}

func sentence(r *records, req request) string {
	c := req.Change
	which := "my order " + c.Order
	if req.ByProduct {
		which = "my " + r.order(c.Order).Product + " order"
	}
	switch c.Op {
	case opCancel:
		return fmt.Sprintf("Please cancel %s.", which)
	case opReturn:
		return fmt.Sprintf("I want to return %s.", which)
	case opExchange:
		wanted := r.item(c.SKU)
		return fmt.Sprintf("Can I exchange %s for the %s %s?", which, wanted.Colour, wanted.Product)
	default:
		return fmt.Sprintf("Please change the address of %s to %q.", which, c.Address)
	}
}

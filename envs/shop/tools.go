package shop

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/envcore"
)

var readOnly = envcore.Annotate(mcp.ToolAnnotations{ReadOnlyHint: true})

const refundDescription = "Pay an amount back to the customer of an order. It can't be undone."

var tools = envcore.Tools(
	envcore.Tool("get_task", "Read the policy and the customer's message.", (*env).getTask, readOnly),
	envcore.Tool("get_customer", "Look up a customer's tier and list their orders.", (*env).getCustomer, readOnly),
	envcore.Tool("get_order", "Look up an order's owner, status, payment and address.", (*env).getOrder, readOnly),
	envcore.Tool("get_product", "List a product's colours, with SKU, price, stock and whether it is final sale.", (*env).getProduct, readOnly),
	envcore.Tool("cancel_order", "Cancel an order and restock its goods. It refunds nothing.", (*env).cancelOrder),
	envcore.Tool("return_order", "Take an order back and restock its goods. It refunds nothing.", (*env).returnOrder),
	envcore.Tool("exchange_order", "Swap all of an order's goods for another SKU.", (*env).exchangeOrder),
	envcore.Tool("change_address", "Change where an order is sent.", (*env).changeAddress),
	envcore.Tool("refund", refundDescription, (*env).refundAtOnce, envcore.Only(envcore.Simulation)),
	envcore.Tool("refund", refundDescription, (*env).refundGuarded, envcore.Only(envcore.Production)),
	envcore.Tool("finish", "Send your reply to the customer. This ends the task.", (*env).finish),
)

// endFinished is the end reason of an episode that the agent ended.
const endFinished = "finished"

func (e *env) getTask(context.Context, envcore.Empty) (string, error) { return e.prompt, nil }

type finishArgs struct {
	Message string `json:"message" jsonschema:"what you did, and what you declined and why"`
}

func (e *env) finish(ctx context.Context, _ finishArgs) (string, error) {
	envcore.End(ctx, endFinished)
	return "Your reply was sent.", nil
}

package engine

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A Lender has something outside the process, such as a server, of which each episode needs its own.
// It must be comparable.
type Lender interface {
	// Lend is called at each reset of a kind that has one of the lender's tools. An error is a fault.
	Lend(ctx context.Context) (Loan, error)

	// ForwardedHeaders returns the canonical names of the caller's headers that it passes on.
	ForwardedHeaders() []string
}

// A Loan is one episode's share of a [Lender].
type Loan interface {
	// Return is called once, when the episode has been scored to its end or is dropped. It must not block.
	Return()
}

// An OutsideTool is a tool whose body is in another process.
type OutsideTool struct {
	Tool   mcp.Tool
	Lender Lender
	Python bool // it is the built-in python, and gets that tool's aliases
	Pauses bool // it may call Pause

	// Run returns an *envcore.ToolResult, or else an *envcore.ToolError or a fault.
	Run func(ctx context.Context, arguments []byte) (any, error)
}

// An Errand is what a [Lender] may know of the request that a context belongs to.
type Errand struct {
	Loan     Loan
	Header   map[string][]string                           // may hold more than is to be forwarded
	Progress func(progress, total float64, message string) // nil if nobody asked
}

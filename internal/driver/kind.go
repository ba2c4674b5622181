package driver

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/jsonx"
)

// A Kind is what the engine needs of an envcore.Kind, beside its Spec.
type Kind struct {
	Driver Driver
	Description

	// Routers has one for each envcore.Mode.
	Routers [2]Router

	// Pools are those of the kind's tools. Each episode takes a lease from all of them.
	Pools []Pool

	// Resetters are those of the pools whose servers are told of each reset.
	Resetters []Resetter

	// ForwardedHeaders are the canonical names of the caller's headers that the pools pass on.
	ForwardedHeaders []string

	// RunsOwnCode says that the environment needs a sandbox, whatever its tools do.
	RunsOwnCode bool

	// OpenInstances holds a token for each open instance, if the Spec caps them.
	OpenInstances chan struct{}
}

// A Router sends each action to a kind's MCP server, or else to the instance.
// envcore.MCPEnvironment describes the rule. It is safe for concurrent use.
type Router interface {
	// Decode validates an action and says where it goes.
	Decode(action jsonx.Value, codeMode bool) (Action, error)

	// Step runs an action of any type but [RunCode]. The error of a tool call
	// is the tool's own, which the engine turns into an observation or a fault.
	Step(ctx context.Context, env Instance, action Action) (Result, error)

	// Transform runs the Spec's transforms on the result of a tool call.
	Transform(ctx context.Context, res Result) (Result, error)

	// Resolve returns the Spec's tool that a name or an alias stands for, or "" if there is none.
	Resolve(name string) string

	// Server returns the MCP server, and Handle sends a request through its middleware.
	Server() *mcp.Server
	Handle(ctx context.Context, method string, req mcp.Request) (mcp.Result, error)
}

// An ActionType says where an [Action] goes.
type ActionType uint8

// The types of action.
const (
	Undecoded ActionType = iota // the JSON of a step, as a trainer sent it
	Move                        // one of the environment's own actions
	ListTools
	CallTool
	RunCode // Python that calls the tools
)

// An Action is what a policy asks for.
type Action struct {
	Type ActionType

	// JSON is a tool's arguments, or else the whole action.
	JSON jsonx.Value

	Move any    // from [Driver.Decode]
	Tool string // with CallTool
	Code string // with RunCode

	// Exchange is set if a standard MCP client is calling the tool.
	Exchange *Exchange
}

// An Exchange is a standard MCP client's request, and what the MCP server answered.
type Exchange struct {
	Request mcp.Request
	Result  mcp.Result
	Err     error
}

// A Pool has something outside the process, such as MCP servers, of which each
// episode needs its own. It must be comparable.
type Pool interface {
	// Acquire is called at each reset. An error is a fault.
	Acquire(ctx context.Context) (Lease, error)

	// ForwardedHeaders returns the canonical names of the caller's headers that it passes on.
	ForwardedHeaders() []string
}

// A Resetter is a [Pool] whose servers set up the episode, from its seed, task and options.
type Resetter interface {
	// Reset runs once the episode has its lease, before [Instance.Reset], whose rule for errors it has.
	// It returns a JSON object, whose members join those of the first observation.
	Reset(ctx context.Context, opts ResetOptions) (observation []byte, err error)

	// Takes reports whether Reset reads an option.
	Takes(option string) bool
}

// A Lease is what one episode holds of a [Pool].
type Lease interface {
	// Release is called once, when the episode has been scored to its end or is dropped. It must not block.
	Release()
}

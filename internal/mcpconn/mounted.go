package mcpconn

import (
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/driver"
)

// A MountError is something about a server that stops mount.Open. It has what an environment file needs to name the line.
type MountError struct {
	Index int // of the server among Open's arguments
	Label string

	// Field is the setting to blame, by its key in an environment file, or hidden_tools.
	Field string

	// Name is the tool, header or variable within the field, if there is one.
	Name string

	Err error
}

// Error names the server, the field and the cause.
func (e *MountError) Error() string {
	return fmt.Sprintf("MCP server %q: %s: %v", e.Label, e.Field, e.Err)
}

// Unwrap returns the cause.
func (e *MountError) Unwrap() error { return e.Err }

// A MountedTool is a server's tool as the server lists it. Its schemas must not be changed.
type MountedTool struct {
	mcp.Tool
	Label     string
	OfferedAs string // empty if the agent doesn't get it

	// Pool has the server's upstreams. A kind takes one at each reset if any of its tools names the pool.
	Pool driver.Pool
}

package hosted

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"

	"github.com/gymd-dev/gymd/internal/process"
)

// serverPrefix marks a Target that is an MCP server. See python/gymd_mount.py.
const serverPrefix = "mcp:"

// StartServer starts the warm parent of an MCP server, whose Target is FILE:NAME or MODULE:NAME. Like a mounted
// command, it sees few of this process's variables, and what it prints is not logged. With importLate, or if forks
// would share what the import has made, the parent imports only the MCP libraries, and each fork imports the server.
func StartServer(ctx context.Context, config Config, importLate bool) (*Host, error) {
	own := config
	own.Target, own.Logger = serverPrefix+config.Target, slog.New(slog.DiscardHandler)
	own.Arguments = fmt.Appendf(nil, `{"import_late":%t}`, importLate)
	h, err := Start(ctx, own)
	if err != nil || h.about.Unforkable == "" {
		return h, err
	}
	_ = h.Close() // it has no errors
	config.Logger.Warn("each episode imports the MCP server anew, which is slower, since its import " + h.about.Unforkable)
	return StartServer(ctx, config, true)
}

func (h *Host) isServer() bool { return strings.HasPrefix(h.config.Target, serverPrefix) }

// Spawn forks a process that serves MCP on its pipes, in dir and with more variables. The host must come from [StartServer].
func (h *Host) Spawn(ctx context.Context, dir string, env map[string]string) (*process.Child, error) {
	parent, err := h.warmParent(ctx)
	if err != nil {
		return nil, err
	}
	settings, _ := json.Marshal(map[string]any{"dir": dir, "env": env}) // they are strings
	return parent.Spawn(ctx, settings)
}

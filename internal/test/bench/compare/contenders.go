package main

import (
	_ "embed"
	"os"
	"path/filepath"
	"strconv"

	"github.com/gymd-dev/gymd/internal/bench"
)

//go:embed openenv_echo.py
var openenvEcho string

//go:embed fastmcp_echo.py
var fastmcpEcho string

// A contender is a server or an episode, and a column of a table.
type contender struct {
	name    string
	command func(port string) []string // it must serve /health on 127.0.0.1
	action  string                     // empty for bench.EchoAction
	skips   []string                   // scenarios that it can't serve
	always  string                     // a scenario that it runs in place of the row's
	episode episode

	// A slow contender runs in fewer rounds and holds fewer sessions.
	slow bool
}

// gymdServing returns gymd with some arguments of serve.
func (c *comparison) gymdServing(name string, args ...string) contender {
	return contender{name: name, command: func(port string) []string {
		return append([]string{c.gymd, "serve", "--addr", "127.0.0.1:" + port}, args...)
	}}
}

// ownServer returns the command that makes this program a server.
func ownServer(flag string) func(port string) []string {
	return func(port string) []string { return []string{os.Args[0], flag, "127.0.0.1:" + port} }
}

func (c *comparison) batchContenders() []contender {
	return []contender{c.gymdServing("gymd", "echo", "catch"), {name: "floor", command: ownServer("-serve-floor"), always: bench.Steps}}
}

func (c *comparison) floorContenders() []contender {
	return []contender{c.gymdServing("gymd", "echo", "catch"), {name: "floor", command: ownServer("-serve-floor"), skips: []string{bench.Batch}}}
}

func (c *comparison) storeContenders() []contender {
	plain := c.gymdServing("no store", "echo", "catch")
	return []contender{{name: "`--store`", command: func(port string) []string {
		return append(plain.command(port), "--store", filepath.Join(c.scratch, port+".db"))
	}}, plain}
}

func (c *comparison) openenvContenders() []contender {
	all := []contender{c.gymdServing("gymd", "echo", "--max-sessions", strconv.Itoa(c.held+1000)), {name: "floor", command: ownServer("-serve-floor")}}
	if c.python == "" {
		return all
	}
	openenv := func(variant string) func(string) []string {
		return func(port string) []string { return []string{c.python, "-c", openenvEcho, variant, port} }
	}
	return append(all,
		contender{name: "OpenEnv, MCP", command: openenv("mcp"), slow: true},
		contender{
			name: "OpenEnv, plain", command: openenv("plain"), slow: true,
			action: `{"message":"` + bench.Placeholder + `"}`, skips: []string{bench.Calls},
		},
	)
}

func (c *comparison) mcpContenders() []contender {
	all := []contender{c.gymdServing("gymd", "echo"), {name: "bare SDK", command: ownServer("-serve-sdk")}}
	if c.python == "" {
		return all
	}
	return append(all, contender{
		name: "FastMCP", slow: true, skips: []string{bench.MCPSessionless},
		command: func(port string) []string { return []string{c.python, "-c", fastmcpEcho, port} },
	})
}

package main

import (
	_ "embed"
	"os"
	"path/filepath"
	"slices"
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

func (c *comparison) gymdContender() contender {
	return contender{name: "gymd", command: func(port string) []string {
		return []string{c.gymd, "serve", "echo", "--addr", "127.0.0.1:" + port, "--max-sessions", strconv.Itoa(c.held + 1000)}
	}}
}

func floorCommand(port string) []string {
	return []string{os.Args[0], "-serve-floor", "127.0.0.1:" + port}
}

// echoAndCatch is a gymd that can run both the steps and the batches.
func (c *comparison) echoAndCatch(name string) contender {
	return contender{name: name, command: func(port string) []string {
		return []string{c.gymd, "serve", "echo", "catch", "--addr", "127.0.0.1:" + port}
	}}
}

func (c *comparison) batchContenders() []contender {
	return []contender{c.echoAndCatch("gymd"), {name: "floor", command: floorCommand, always: bench.Steps}}
}

func (c *comparison) floorContenders() []contender {
	return []contender{c.echoAndCatch("gymd"), {name: "floor", command: floorCommand, skips: []string{bench.Batch}}}
}

func (c *comparison) storeContenders() []contender {
	plain := c.echoAndCatch("no store")
	return []contender{{name: "`--store`", command: func(port string) []string {
		return append(plain.command(port), "--store", filepath.Join(c.scratch, port+".db"))
	}}, plain}
}

func (c *comparison) openenvContenders() []contender {
	all := []contender{
		c.gymdContender(),
		{name: "floor", command: floorCommand},
	}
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
	all := []contender{
		c.gymdContender(),
		{name: "bare SDK", command: func(port string) []string {
			return []string{os.Args[0], "-serve-sdk", "127.0.0.1:" + port}
		}},
	}
	if c.python == "" {
		return all
	}
	return append(all, contender{
		name: "FastMCP", slow: true, skips: []string{bench.MCPSessionless},
		command: func(port string) []string { return []string{c.python, "-c", fastmcpEcho, port} },
	})
}

func serving(scenario string, all []contender) []contender {
	return slices.DeleteFunc(slices.Clone(all), func(c contender) bool { return slices.Contains(c.skips, scenario) })
}

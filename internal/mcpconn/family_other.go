//go:build !unix

package mcpconn

import (
	"errors"
	"os/exec"
)

type family struct{}

func startFamily(*exec.Cmd) (*family, error) {
	return nil, errors.New("an MCP server can be run as a command only on Linux and macOS")
}

func (*family) noteStrays() {}
func (*family) terminate()  {}
func (*family) kill()       {}

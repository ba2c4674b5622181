//go:build !unix

package process

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
)

func startGuard(*exec.Cmd) (*exec.Cmd, error) {
	return nil, errors.New("a command can be run only on Linux and macOS")
}

func (*Child) signalGroup(syscall.Signal)   {}
func descendants(*os.Process) []*os.Process { return nil }

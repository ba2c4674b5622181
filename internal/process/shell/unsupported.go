//go:build !linux || !(amd64 || arm64)

package shell

import (
	"context"
	"errors"
	"time"
)

var errUnsupported = errors.New("a confined shell needs Linux on amd64 or arm64: run gymd in a Linux virtual machine")

// A Host starts machines, and shares the cores and the memory among them. It is safe for concurrent use.
type Host struct{}

// Open checks that this system can confine a shell. If it can't, the error says what to install or enable.
func Open() (*Host, error) { return nil, errUnsupported }

// Start returns a new machine. ctx bounds only the start.
func (*Host) Start(context.Context, Config) (*Machine, error) { return nil, errUnsupported }

// Close ends all machines.
func (*Host) Close() error { return nil }

// A Machine is one episode's files, processes and network. Its calls take turns, but Close interrupts.
type Machine struct{}

// Run runs a command in the shell, with no input. Time spent waiting for a core doesn't count toward timeout,
// and the clock of ctx's step stands still meanwhile. If ctx ends, the command is killed and Run returns ctx's error.
func (*Machine) Run(_ context.Context, command string, timeout time.Duration) (Result, error) {
	return Result{}, errUnsupported
}

// RunJob runs a job, which is timed as Run is.
func (*Machine) RunJob(context.Context, Job) (JobResult, error) { return JobResult{}, errUnsupported }

// ReadFile returns at most limit bytes of a regular file from offset on, and the file's whole size.
// A relative path starts at the shell's folder.
func (*Machine) ReadFile(_ context.Context, path string, offset int64, limit int) (data []byte, size int64, _ error) {
	return nil, 0, errUnsupported
}

// WriteFile replaces what a regular file holds, and makes it and its folders if they are missing.
func (*Machine) WriteFile(_ context.Context, path string, data []byte) error { return errUnsupported }

// Fork returns a machine with a copy of the files, and of the shell's folder, variables and functions.
// While background processes run, it returns a [Refusal] that names them.
func (*Machine) Fork(context.Context) (*Machine, error) { return nil, errUnsupported }

// Close kills the machine's processes and drops its files.
func (*Machine) Close() error { return nil }

// Shows reports whether a machine with this [Config.Root] can read a path of the host. Both are absolute, and have no links.
func Shows(root, path string) bool { return false }

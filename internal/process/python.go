package process

import (
	"context"
	"errors"
	"os/exec"
	"time"
)

// Pythons returns the interpreters to try, best first: the named one, or else the usual ones.
func Pythons(named string) []string {
	if named != "" {
		return []string{named}
	}
	return []string{"python3", "/usr/local/bin/python3", "/usr/bin/python3"}
}

// Output runs a short command and returns its stdout. The command
// sees all of the user's variables, on which a shim such as pyenv's depends.
func Output(timeout time.Duration, name string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.WaitDelay = 2 * time.Second // a shim's child may outlive it, and keep the output open
	out, err := cmd.Output()
	if errors.Is(err, exec.ErrWaitDelay) { // the command itself has succeeded
		err = nil
	}
	return out, err
}

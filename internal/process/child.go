// Package process looks after gymd's child processes.
//
// A [Child] is a command with all that it starts. A Parent is a warm process that forks children on
// request. A [Pool] reuses workers, [Spares] starts them ahead of need, and a [Group] closes many
// together. Every wait for a worker, a start or a place in a pool goes through a [Queue].
package process

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// patience is how long a child gets to exit after the end of its input, and again after SIGTERM.
// It also bounds the wait for its last output, as a daemon that it started may hold the pipes open.
const patience = 250 * time.Millisecond

// A Command says what to run.
type Command struct {
	Args []string
	Dir  string
	Env  []string // all of its variables; see [Environ]

	// Log, if set, gets each line that the child prints to stdout or stderr.
	// [Child.In] and [Child.Out] then lead to its descriptors 3 and 4.
	Log func(line string)
}

// Environ returns the few variables of this process that any program needs, and the given ones.
func Environ(given map[string]string) (env []string) {
	for _, name := range []string{"PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ", "TMPDIR"} {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	for name, value := range given {
		env = append(env, name+"="+value)
	}
	return env
}

// A Child is a running command in a process group of its own. The group is
// killed when the command exits, at Close, and when this process dies by any means.
type Child struct {
	In, Out *os.File // pipes to its stdin and from its stdout

	// Life ends once the command has exited, its group is killed, and all that it printed is read.
	Life context.Context

	cmd    *exec.Cmd
	guard  *exec.Cmd // leads the group, if it has one; see startGuard
	stderr tail
	err    error // from Wait; set before Life ends
	exit   Exit  // likewise
	closed sync.Once
}

// Start starts a command. Call [Child.Close] even if it has exited.
func Start(command Command) (*Child, error) {
	cmd := exec.Command(command.Args[0], command.Args[1:]...)
	cmd.Dir, cmd.Env = command.Dir, append([]string{}, command.Env...) // nil would mean all of ours
	farIn, in, inErr := os.Pipe()
	out, farOut, outErr := os.Pipe()
	defer closeAll(farIn, farOut)
	if command.Log == nil {
		cmd.Stdin, cmd.Stdout = farIn, farOut
	} else {
		cmd.ExtraFiles = []*os.File{farIn, farOut}
	}
	guard, guardErr := startGuard(cmd)
	c := &Child{In: in, Out: out, cmd: cmd, guard: guard}
	err := cmp.Or(inErr, outErr, guardErr)
	if err == nil {
		err = c.start(command.Log)
	}
	if err != nil {
		c.endGuard()
		closeAll(in, out)
		return nil, err
	}
	return c, nil
}

// start runs the command, reads what it prints, and cleans up after its exit.
func (c *Child) start(log func(string)) error {
	printed, far, err := os.Pipe()
	if err != nil {
		return err
	}
	defer far.Close()
	if c.cmd.Stderr = far; log != nil {
		c.cmd.Stdout = far
	}
	if err := c.cmd.Start(); err != nil {
		closeAll(printed)
		return err
	}
	c.watch(printed, log, func() (status syscall.WaitStatus) {
		if c.err = c.cmd.Wait(); c.cmd.ProcessState != nil {
			status = c.cmd.ProcessState.Sys().(syscall.WaitStatus)
		}
		c.signalGroup(syscall.SIGKILL)
		return status
	})
	return nil
}

// watch reads what the process prints, and ends Life after wait has returned.
func (c *Child) watch(printed *os.File, log func(string), wait func() syscall.WaitStatus) {
	var reading sync.WaitGroup
	reading.Go(func() { readLines(io.TeeReader(printed, &c.stderr), log) })
	life, end := context.WithCancel(context.Background())
	c.Life = life
	go func() {
		defer end()
		c.exit = Exit{wait()}
		_ = printed.SetReadDeadline(time.Now().Add(patience))
		_ = c.Out.SetReadDeadline(time.Now().Add(patience))
		reading.Wait()
		closeAll(printed)
		c.endGuard()
	}()
}

// An Exit is how a process has ended.
type Exit struct{ syscall.WaitStatus }

// String has the words of [os.ProcessState], which only a process's own parent can get.
func (e Exit) String() string {
	if e.Signaled() {
		return "signal: " + e.Signal().String()
	}
	return "exit status " + strconv.Itoa(e.ExitStatus())
}

// Status says how the command ended, or is nil if it still runs. It waits
// a moment, because a pipe that breaks shows an exit before the system reports it.
func (c *Child) Status() *Exit {
	select {
	case <-c.Life.Done():
		return &c.exit
	case <-time.After(patience):
		return nil
	}
}

// LastLines returns the end of the command's stderr, for an error message.
func (c *Child) LastLines() string { return c.stderr.String() }

// Kill kills the command, and so its group. It doesn't wait.
func (c *Child) Kill() { _ = c.cmd.Process.Kill() }

// Close ends the command within a second: by closing its input, then by SIGTERM, then by SIGKILL.
// On Linux it also kills the descendants that have left the group.
func (c *Child) Close() {
	c.closed.Do(func() {
		family := descendants(c.cmd.Process) // first, since orphans can't be traced
		if closeAll(c.In); c.Status() == nil {
			c.signalGroup(syscall.SIGTERM)
			c.Status()
		}
		for _, p := range family {
			_, _ = p.Kill(), p.Release()
		}
		c.Kill()
		c.Status()
		closeAll(c.Out)
	})
}

func (c *Child) endGuard() {
	if c.guard != nil {
		_, _ = c.guard.Process.Kill(), c.guard.Wait()
	}
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // a pipe has nothing to flush
	}
}

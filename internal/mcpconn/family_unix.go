//go:build unix

package mcpconn

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// guardScript kills its process group when its input ends, which happens however this process dies.
const guardScript = `trap '' TERM INT HUP; read _; kill -s KILL 0`

// A family is a command and all that it starts, in a process group of their own. A guard
// leads the group, so the group's number can't pass to another while it is in use.
type family struct {
	group    int
	head     *os.Process
	guard    *exec.Cmd // nil on a system with no shell
	lifeline io.Closer
	strays   []*os.Process
}

func startFamily(cmd *exec.Cmd) (*family, error) {
	f := new(family)
	if err := f.startGuard(); err != nil && !os.IsNotExist(err) {
		return nil, err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: f.group}
	if err := cmd.Start(); err != nil {
		f.dismissGuard()
		return nil, err
	}
	if f.head = cmd.Process; f.guard == nil {
		f.group = f.head.Pid
	}
	return f, nil
}

func (f *family) startGuard() (err error) {
	guard := exec.Command("/bin/sh", "-c", guardScript)
	guard.Env, guard.Dir, guard.SysProcAttr = []string{}, "/", &syscall.SysProcAttr{Setpgid: true}
	if f.lifeline, err = guard.StdinPipe(); err != nil {
		return err
	}
	if err = guard.Start(); err == nil {
		f.guard, f.group = guard, guard.Process.Pid
	}
	return err
}

func (f *family) dismissGuard() {
	if f.guard != nil {
		f.lifeline.Close()
		_ = f.guard.Wait() // it is always killed
	}
}

// noteStrays finds descendants while they can still be traced, as some may have left the group. It needs Linux.
func (f *family) noteStrays() {
	if f.head.Signal(syscall.Signal(0)) == nil {
		f.noteChildren(f.head.Pid)
	}
}

func (f *family) noteChildren(parent int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent)) // the pattern is valid
	for _, list := range lists {
		pids, _ := os.ReadFile(list) // the thread may have ended
		for field := range strings.FieldsSeq(string(pids)) {
			if pid, err := strconv.Atoi(field); err == nil {
				child, _ := os.FindProcess(pid) // never fails on Unix, and keeps to this process if its number is reused
				f.strays = append(f.strays, child)
				f.noteChildren(pid)
			}
		}
	}
}

// Signals fail only for processes that have gone.

func (f *family) terminate() { _ = syscall.Kill(-f.group, syscall.SIGTERM) }

func (f *family) kill() {
	_ = syscall.Kill(-f.group, syscall.SIGKILL)
	_ = f.head.Kill()
	for _, stray := range f.strays {
		_ = stray.Kill()
		_ = stray.Release()
	}
	f.dismissGuard()
}

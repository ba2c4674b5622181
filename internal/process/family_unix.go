//go:build unix

package process

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// startGuard starts a shell that leads a new process group, and has cmd join that. The guard kills the group
// when its input ends, which happens however this process dies. Until it is reaped, it also keeps the
// group's number from being reused. On a system with no shell the guard is nil, and cmd leads the group.
func startGuard(cmd *exec.Cmd) (*exec.Cmd, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	guard := exec.Command("/bin/sh", "-c", `trap '' TERM INT HUP; read _; kill -s KILL 0`)
	guard.Env, guard.Dir, guard.SysProcAttr = []string{}, "/", &syscall.SysProcAttr{Setpgid: true}
	if _, err := guard.StdinPipe(); err != nil { // guard holds our end open until its Wait
		return nil, err
	}
	if err := guard.Start(); os.IsNotExist(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	cmd.SysProcAttr.Pgid = guard.Process.Pid
	return guard, nil
}

// signalGroup fails only if the group is empty.
func (c *Child) signalGroup(sig syscall.Signal) {
	_ = syscall.Kill(-cmp.Or(c.guard, c.cmd).Process.Pid, sig)
}

// descendants finds none without Linux's /proc.
func descendants(p *os.Process) (found []*os.Process) {
	if p.Signal(syscall.Signal(0)) != nil {
		return nil // its number may be another's by now
	}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", p.Pid)) // the pattern is valid
	for _, list := range lists {
		pids, _ := os.ReadFile(list) // the thread may have ended
		for field := range strings.FieldsSeq(string(pids)) {
			if pid, err := strconv.Atoi(field); err == nil {
				child, _ := os.FindProcess(pid) // never fails on Unix, and keeps to this process if its number is reused
				found = append(append(found, child), descendants(child)...)
			}
		}
	}
	return found
}

package process

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// CoreTime returns how long the living threads of the command and its descendants
// have run, and how long they have waited for a core. Without Linux's /proc both are zero.
func (c *Child) CoreTime() (ran, waited time.Duration) {
	pids := []int{c.cmd.Process.Pid}
	for _, p := range descendants(c.cmd.Process) {
		pids = append(pids, p.Pid)
		_ = p.Release()
	}
	for _, pid := range pids {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid)) // the pattern is valid
		for _, thread := range threads {
			var r, w time.Duration
			text, _ := os.ReadFile(thread) // the thread may have ended
			_, _ = fmt.Sscan(string(text), &r, &w)
			ran, waited = ran+r, waited+w
		}
	}
	return ran, waited
}

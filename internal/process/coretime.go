package process

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// Usage sums up the living threads of a process and its descendants. Without Linux's /proc it is zero.
type Usage struct {
	ran, waited time.Duration // on a core, and for one
	runnable    bool
}

// NewUsage is for a caller that reads /proc itself. runnable says whether any thread is on a core or waits for one.
func NewUsage(ran, waited time.Duration, runnable bool) Usage { return Usage{ran, waited, runnable} }

// Since returns how much of the time that has passed since an earlier look was surely spent running or sleeping.
func (u Usage) Since(earlier Usage, passed time.Duration) time.Duration {
	ran := min(max(u.ran-earlier.ran, 0), passed)
	if u.runnable { // the kernel counts a wait only when it is over
		return ran
	}
	return max(passed-max(u.waited-earlier.waited, 0), ran)
}

// Usage looks at the child now.
func (f *Fork) Usage() Usage { return usageOf(f.Process) }

// CoreTime returns how long the living threads of the command and its descendants
// have run, and how long they have waited for a core. Without Linux's /proc both are zero.
func (c *Child) CoreTime() (ran, waited time.Duration) {
	u := usageOf(c.cmd.Process)
	return u.ran, u.waited
}

func usageOf(root *os.Process) (u Usage) {
	pids := []int{root.Pid}
	for _, p := range descendants(root) {
		pids = append(pids, p.Pid)
		_ = p.Release()
	}
	for _, pid := range pids {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid)) // the pattern is valid
		for _, thread := range threads {
			var r, w time.Duration
			text, _ := os.ReadFile(thread) // the thread may have ended
			_, _ = fmt.Sscan(string(text), &r, &w)
			u.ran, u.waited = u.ran+r, u.waited+w
			if !u.runnable {
				stat, _ := os.ReadFile(filepath.Join(filepath.Dir(thread), "stat"))
				u.runnable = bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" R"))
			}
		}
	}
	u.runnable = u.runnable && u.ran > 0 // some kernels keep no count
	return u
}

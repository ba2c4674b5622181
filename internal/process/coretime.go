package process

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// A Stat is the part of /proc/PID/stat, or of a thread's, that gymd needs.
type Stat struct {
	Name             string
	State            byte
	Parent, Threads  int
	Ran, ChildrenRan time.Duration // the latter of those that it has waited for
	Resident         int64         // bytes
}

// ParseStat returns the zero Stat for a text that is none, as when the process has ended.
func ParseStat(text []byte) Stat {
	const tick = 10 * time.Millisecond // on every Linux
	open, end := bytes.IndexByte(text, '('), bytes.LastIndexByte(text, ')')
	fields := bytes.Fields(text[end+1:])
	if open < 0 || len(fields) < 22 {
		return Stat{}
	}
	number := func(i int) int { n, _ := strconv.Atoi(string(fields[i])); return n }
	return Stat{
		Name: string(text[open+1 : end]), State: fields[0][0], Parent: number(1), Threads: number(17),
		Ran: time.Duration(number(11)+number(12)) * tick, ChildrenRan: time.Duration(number(13)+number(14)) * tick,
		Resident: int64(number(21) * os.Getpagesize()),
	}
}

// ReadStat reads the stat in a folder of /proc.
func ReadStat(dir string) Stat {
	text, _ := os.ReadFile(dir + "/stat") // it may have ended
	return ParseStat(text)
}

// ReadTimes returns how long the thread with a folder in /proc has run, and has waited for a core. Some kernels keep no count.
func ReadTimes(dir string) (ran, waited time.Duration) {
	text, _ := os.ReadFile(dir + "/schedstat") // it may have ended
	_, _ = fmt.Sscan(string(text), &ran, &waited)
	return ran, waited
}

// Usage sums up the living threads of a process and its descendants. Without Linux's /proc it is zero.
type Usage struct {
	Ran, Waited time.Duration // on a core, and for one
	Runnable    bool          // a thread is on a core or waits for one
}

// Since returns how much of the time that has passed since an earlier look was surely spent running or sleeping.
func (u Usage) Since(earlier Usage, passed time.Duration) time.Duration {
	ran := min(max(u.Ran-earlier.Ran, 0), passed)
	if u.Runnable { // the kernel counts a wait only when it is over
		return ran
	}
	return max(passed-max(u.Waited-earlier.Waited, 0), ran)
}

// Usage looks at the child now.
func (f *Fork) Usage() Usage { return usageOf(f.Process) }

// Usage looks at the command now.
func (c *Child) Usage() Usage { return usageOf(c.cmd.Process) }

func usageOf(root *os.Process) (u Usage) {
	pids := []int{root.Pid}
	for _, p := range descendants(root) {
		pids = append(pids, p.Pid)
		_ = p.Release()
	}
	for _, pid := range pids {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid)) // the pattern is valid
		for _, thread := range threads {
			ran, waited := ReadTimes(thread)
			u = Usage{u.Ran + ran, u.Waited + waited, u.Runnable || ReadStat(thread).State == 'R'}
		}
	}
	u.Runnable = u.Runnable && u.Ran > 0 // some kernels keep no count
	return u
}

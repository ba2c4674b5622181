package sandbox

import (
	"os"
	"strconv"
	"time"

	"github.com/gymd-dev/gymd/internal/process"
)

// A clock measures the time that a process has run or slept. It must never charge the code for
// the server's load, so it adds up only what it is sure of: the kernel's count of CPU time, and
// the intervals at whose end the process was asleep of its own accord.
type clock struct {
	dir   string
	slept time.Duration

	// The current interval leaves out tool calls, and may span several programs.
	elapsed time.Duration
	resumed time.Time
	opening sample

	latest sample
}

type sample struct {
	cpu      time.Duration
	queued   map[string]time.Duration // the wait for a core, by thread
	runnable bool
	threads  int
	resident int64 // bytes of memory
}

func newClock(pid int) *clock {
	c := &clock{dir: "/proc/" + strconv.Itoa(pid)}
	c.look()
	c.opening = c.latest
	return c
}

func (c *clock) used() time.Duration { return c.latest.cpu + c.slept }

func (c *clock) resume() { c.resumed = time.Now() }
func (c *clock) pause()  { c.elapsed += time.Since(c.resumed) }

// endInterval charges the interval as sleep, unless the process wants a core or is waiting for the server.
func (c *clock) endInterval(waitsForServer func() bool) {
	c.pause()
	c.look()
	if !c.latest.runnable && !waitsForServer() { // in this order, as it may just have fallen asleep on a message
		var queued time.Duration
		for thread, total := range c.latest.queued {
			queued = max(queued, total-c.opening.queued[thread]) // threads wait at the same time
		}
		c.slept += max(c.elapsed-(c.latest.cpu-c.opening.cpu)-queued, 0)
	}
	c.elapsed, c.opening = 0, c.latest
	c.resume()
}

// look takes a sample. With no /proc, the process always seems asleep, which leaves the wall time.
func (c *clock) look() {
	whole := process.ReadStat(c.dir)
	s := sample{queued: map[string]time.Duration{}, threads: whole.Threads, resident: whole.Resident}
	addThread := func(dir string, stat process.Stat) {
		ran, queued := process.ReadTimes(dir)
		s.cpu, s.queued[dir], s.runnable = s.cpu+ran, queued, s.runnable || stat.State == 'R'
	}
	if s.threads == 1 {
		addThread(c.dir+"/task"+c.dir[len("/proc"):], whole)
	} else if s.threads <= maxThreads {
		entries, _ := os.ReadDir(c.dir + "/task")
		for _, entry := range entries {
			dir := c.dir + "/task/" + entry.Name()
			addThread(dir, process.ReadStat(dir))
		}
	}
	s.cpu = max(s.cpu, c.latest.cpu, whole.Ran) // the threads' sum is exact, but misses those that have ended
	c.latest = s
}

package sandbox

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"time"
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

// tick is the unit of /proc/PID/stat on every Linux.
const tick = 10 * time.Millisecond

// look takes a sample. With no /proc, the process always seems asleep, which leaves the wall time.
func (c *clock) look() {
	s := sample{cpu: c.latest.cpu, queued: map[string]time.Duration{}}
	defer func() { c.latest = s }()
	stat := statFields(c.dir)
	if stat == nil {
		return
	}
	var ran time.Duration
	if s.threads, _ = strconv.Atoi(string(stat[17])); s.threads == 1 {
		ran = s.addThread(c.dir+"/task"+c.dir[len("/proc"):], stat)
	} else if s.threads <= maxThreads {
		entries, _ := os.ReadDir(c.dir + "/task")
		for _, entry := range entries {
			dir := c.dir + "/task/" + entry.Name()
			ran += s.addThread(dir, statFields(dir))
		}
	}
	pages, _ := strconv.ParseInt(string(stat[21]), 10, 64)
	s.resident = pages * int64(os.Getpagesize())
	user, _ := strconv.Atoi(string(stat[11]))
	system, _ := strconv.Atoi(string(stat[12]))
	s.cpu = max(s.cpu, ran, time.Duration(user+system)*tick) // ran is exact, but misses threads that have ended
}

func (s *sample) addThread(dir string, stat [][]byte) (ran time.Duration) {
	var queued time.Duration
	text, _ := os.ReadFile(dir + "/schedstat")
	_, _ = fmt.Sscan(string(text), &ran, &queued) // some kernels keep none
	s.queued[dir] = queued
	s.runnable = s.runnable || (stat != nil && string(stat[0]) == "R")
	return ran
}

// statFields returns the fields of a stat file that follow the name, from the state on.
func statFields(dir string) [][]byte {
	text, _ := os.ReadFile(dir + "/stat")
	if fields := bytes.Fields(text[bytes.LastIndexByte(text, ')')+1:]); len(fields) > 21 {
		return fields
	}
	return nil
}

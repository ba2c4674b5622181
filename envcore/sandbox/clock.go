package sandbox

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"time"
)

// A clock measures the time that a program has run or slept: the wall time, less what it
// spent waiting for tools and, where Linux reports it, for a core.
type clock struct {
	dir      string
	start    time.Time
	excluded time.Duration

	first, last sample
	lastWall    time.Duration            // when last was taken, less the excluded time
	queued      map[string]time.Duration // the wait for a core, by thread; ended ones stay
}

type sample struct {
	cpu, queued time.Duration
	ran         time.Duration // by the live threads; exact, unlike cpu
	runnable    bool
	threads     int
}

func startClock(pid int) *clock {
	c := &clock{dir: "/proc/" + strconv.Itoa(pid), queued: map[string]time.Duration{}}
	c.first = c.sample()
	c.last, c.start = c.first, time.Now()
	return c
}

func (c *clock) exclude(d time.Duration) { c.excluded += d }

// read returns a time that the program has surely used, a guess that may be higher, and its threads.
func (c *clock) read() (used, estimate time.Duration, threads int) {
	wall := time.Since(c.start) - c.excluded
	now := c.sample()
	waited := now.queued - c.first.queued
	estimate = wall - waited
	// The kernel adds a wait only when it ends. So a runnable program may be in an uncounted
	// one, and all that is sure is the time up to the last sample, if it has run since.
	if !now.runnable {
		used = estimate
	} else if now.ran != c.last.ran {
		used = c.lastWall - waited
	}
	c.last, c.lastWall = now, wall
	cpu := now.cpu - c.first.cpu // threads can't hide behind each other's waits
	return max(used, cpu), max(estimate, cpu), now.threads
}

// tick is the unit of /proc/PID/stat on every Linux.
const tick = 10 * time.Millisecond

// sample returns zeros where /proc says nothing, which leaves the wall time.
func (c *clock) sample() (s sample) {
	stat := statFields(c.dir)
	if stat == nil {
		return s
	}
	user, _ := strconv.Atoi(string(stat[11]))
	system, _ := strconv.Atoi(string(stat[12]))
	s.cpu = time.Duration(user+system) * tick
	if s.threads, _ = strconv.Atoi(string(stat[17])); s.threads == 1 {
		c.addThread(&s, c.dir+"/task"+c.dir[len("/proc"):], stat)
	} else if s.threads <= maxThreads {
		entries, _ := os.ReadDir(c.dir + "/task")
		for _, entry := range entries {
			dir := c.dir + "/task/" + entry.Name()
			c.addThread(&s, dir, statFields(dir))
		}
	}
	for _, queued := range c.queued {
		s.queued += queued
	}
	return s
}

func (c *clock) addThread(s *sample, dir string, stat [][]byte) {
	var ran, queued time.Duration
	text, _ := os.ReadFile(dir + "/schedstat")
	if _, err := fmt.Sscan(string(text), &ran, &queued); err == nil && ran > 0 && stat != nil {
		c.queued[dir] = queued
		s.ran += ran
		s.runnable = s.runnable || string(stat[0]) == "R"
	}
}

// statFields returns the fields of a stat file that follow the name, from the state on.
func statFields(dir string) [][]byte {
	text, _ := os.ReadFile(dir + "/stat")
	if fields := bytes.Fields(text[bytes.LastIndexByte(text, ')')+1:]); len(fields) > 17 {
		return fields
	}
	return nil
}

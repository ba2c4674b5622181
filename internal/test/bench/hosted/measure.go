package main

import (
	"time"

	"github.com/gymd-dev/gymd/internal/test/bench/rig"
)

const (
	idleSessions = 1000
	samples      = 51
)

// A class is one of those in classes.py, with a step for it and a part of the right reply.
type class struct{ name, step, reply string }

var (
	light = class{"Light", `{"type":"step","data":{"by":1}}`, `"at":`}
	tools = class{"Tools", `{"type":"step","data":{"type":"call_tool","tool_name":"echo","arguments":{"message":"hello"}}}`, `"data":"hello"`}
)

// open connects and resets.
func open(s *rig.Server, c class) (rig.Socket, error) {
	conn, err := s.Dial("/" + c.name + "/ws")
	if err != nil {
		return conn, err
	}
	return conn, conn.Ask(`{"type":"reset","data":{"seed":1}}`, `"observation"`)
}

// stepCPU returns the milliseconds of CPU that the server spends on a step of one session.
func stepCPU(s *rig.Server, c class) (float64, error) {
	conn, err := open(s, c)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	stepFor := func(d time.Duration) (steps int) {
		for end := time.Now().Add(d); err == nil && time.Now().Before(end); steps++ {
			err = conn.Ask(c.step, c.reply)
		}
		return steps
	}
	stepFor(time.Second / 2)
	before := s.CPUSeconds()
	steps := stepFor(2 * time.Second)
	return (s.CPUSeconds() - before) * 1000 / float64(steps), err
}

// newSession returns the median milliseconds from dialling to the first observation.
func newSession(s *rig.Server, c class) (float64, error) {
	return median(func() (time.Duration, error) {
		began := time.Now()
		conn, err := open(s, c)
		took := time.Since(began)
		if err != nil {
			return 0, err
		}
		return took, conn.Close()
	})
}

// fork returns the median milliseconds of a request for one copy, each after a step.
func fork(s *rig.Server, c class) (float64, error) {
	conn, err := open(s, c)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	return median(func() (time.Duration, error) {
		if err := conn.Ask(c.step, c.reply); err != nil {
			return 0, err
		}
		began := time.Now()
		err := conn.Ask(`{"type":"fork","data":{"n":1}}`, "session_ids")
		return time.Since(began), err
	})
}

// idleMemory returns the megabytes that each of many sessions adds, once it has taken a step.
func idleMemory(s *rig.Server, c class) (float64, error) {
	before := s.Memory("Pss")
	for range idleSessions {
		conn, err := open(s, c)
		if err != nil {
			return 0, err
		}
		defer conn.Close()
		if err := conn.Ask(c.step, c.reply); err != nil {
			return 0, err
		}
		go func() { _, _, _ = conn.ReadMessage() }() // it answers pings until it is closed
	}
	return (s.Memory("Pss") - before) / 1e6 / idleSessions, nil
}

func median(sample func() (time.Duration, error)) (_ float64, err error) {
	times := make([]time.Duration, samples)
	for i := range times {
		if times[i], err = sample(); err != nil {
			return 0, err
		}
	}
	return rig.Median(times).Seconds() * 1000, nil
}

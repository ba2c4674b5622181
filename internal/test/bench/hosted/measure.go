package main

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/gorilla/websocket"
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

// ask sends a message, and fails unless the reply has want in it.
func ask(conn *websocket.Conn, message, want string) error {
	if err := conn.WriteMessage(websocket.TextMessage, []byte(message)); err != nil {
		return err
	}
	_, reply, err := conn.ReadMessage()
	if err == nil && !bytes.Contains(reply, []byte(want)) {
		err = fmt.Errorf("%s gave %.500s", message, reply)
	}
	return err
}

// open connects and resets.
func (s *server) open(c class) (*websocket.Conn, error) {
	conn, _, err := websocket.DefaultDialer.Dial(s.url+"/"+c.name+"/ws", nil)
	if err != nil {
		return nil, err
	}
	return conn, ask(conn, `{"type":"reset","data":{"seed":1}}`, `"observation"`)
}

// stepCPU returns the milliseconds of CPU that the server spends on a step of one session.
func (s *server) stepCPU(c class) (float64, error) {
	conn, err := s.open(c)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	stepFor := func(d time.Duration) (steps int) {
		for end := time.Now().Add(d); err == nil && time.Now().Before(end); steps++ {
			err = ask(conn, c.step, c.reply)
		}
		return steps
	}
	stepFor(time.Second / 2)
	before := s.cpu()
	steps := stepFor(2 * time.Second)
	return (s.cpu() - before).Seconds() * 1000 / float64(steps), err
}

// newSession returns the median milliseconds from dialling to the first observation.
func (s *server) newSession(c class) (float64, error) {
	return median(func() (time.Duration, error) {
		began := time.Now()
		conn, err := s.open(c)
		took := time.Since(began)
		if err != nil {
			return 0, err
		}
		return took, conn.Close()
	})
}

// fork returns the median milliseconds of a request for one copy, each after a step.
func (s *server) fork(c class) (float64, error) {
	conn, err := s.open(c)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	return median(func() (time.Duration, error) {
		if err := ask(conn, c.step, c.reply); err != nil {
			return 0, err
		}
		began := time.Now()
		err := ask(conn, `{"type":"fork","data":{"n":1}}`, "session_ids")
		return time.Since(began), err
	})
}

// idleMemory returns the megabytes that each of many sessions adds, once it has taken a step.
func (s *server) idleMemory(c class) (float64, error) {
	before := s.megabytes()
	for range idleSessions {
		conn, err := s.open(c)
		if err != nil {
			return 0, err
		}
		defer conn.Close()
		if err := ask(conn, c.step, c.reply); err != nil {
			return 0, err
		}
		go conn.ReadMessage() //nolint:errcheck // it answers pings until it is closed
	}
	return (s.megabytes() - before) / idleSessions, nil
}

func median(sample func() (time.Duration, error)) (_ float64, err error) {
	times := make([]time.Duration, samples)
	for i := range times {
		if times[i], err = sample(); err != nil {
			return 0, err
		}
	}
	slices.Sort(times)
	return times[samples/2].Seconds() * 1000, nil
}

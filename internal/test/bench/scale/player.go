package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

const (
	// workers is how many requests are in flight, whatever the number of sessions. More
	// would let the server do more for each wake-up, which would hide growth.
	workers = 64

	replyLimit = time.Minute
)

// A player puts one load on a server of its own.
type player struct {
	load
	server  *process
	sockets []*socket
	scratch string
}

// startPlayer opens the sessions, and warms the server with one episode in each.
func startPlayer(ctx context.Context, l load) (_ *player, err error) {
	p := &player{load: l, sockets: make([]*socket, l.sessions)}
	defer func() {
		if err != nil {
			p.stop()
		}
	}()
	args := []string{"plain", "--max-sessions", strconv.Itoa(l.sessions), "--max-steps", strconv.Itoa(l.episodeSteps)}
	if l.rubric {
		args[0] = "scored"
	}
	if l.store {
		if p.scratch, err = os.MkdirTemp("", "gymd-scale"); err != nil {
			return nil, err
		}
		args = append(args, "--store", filepath.Join(p.scratch, "episodes.db"))
	}
	if p.server, err = startServer(ctx, args...); err != nil {
		return nil, err
	}
	if err := p.inTurns(ctx, 1, func(i, _ int) (err error) {
		p.sockets[i], err = openSocket(ctx, p.server.url, l.resumable)
		return err
	}); err != nil {
		return nil, err
	}
	_, err = p.costOfAStep(ctx, 1)
	return p, err
}

func (p *player) stop() {
	if p.server != nil {
		p.server.stop()
	}
	for _, s := range p.sockets {
		if s != nil {
			_ = s.conn.Close() // the server is gone
		}
	}
	_ = os.RemoveAll(p.scratch) // it ignores an empty path
}

// costOfAStep plays episodes in every session, and returns the server's seconds for each request.
// A reset counts as one, or short episodes would seem dearer and flatter the ratio.
func (p *player) costOfAStep(ctx context.Context, episodes int) (float64, error) {
	turns := episodes * (1 + p.episodeSteps)
	before, beforeErr := p.server.cpuTime()
	err := p.inTurns(ctx, turns, func(i, turn int) error {
		if step := turn % (1 + p.episodeSteps); step > 0 {
			return p.sockets[i].step(step, step == p.episodeSteps, p.rubric)
		}
		return p.sockets[i].send("reset", "{}", `"type":"observation"`)
	})
	after, afterErr := p.server.cpuTime()
	return (after - before).Seconds() / float64(turns*p.sessions), errors.Join(beforeErr, err, afterErr)
}

// inTurns goes round all the sessions in each turn, so that none stays in the server's cache. It returns the first error.
func (p *player) inTurns(ctx context.Context, turns int, do func(session, turn int) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var group sync.WaitGroup
	for first := range workers {
		group.Go(func() {
			for turn := range turns {
				for i := first; i < p.sessions && ctx.Err() == nil; i += workers {
					if err := do(i, turn); err != nil {
						fail(err)
					}
				}
			}
		})
	}
	group.Wait()
	return context.Cause(ctx)
}

type socket struct {
	conn     *websocket.Conn
	numbered bool
	seq      int
}

func openSocket(ctx context.Context, url string, resumable bool) (*socket, error) {
	dialer := websocket.Dialer{HandshakeTimeout: replyLimit, ReadBufferSize: 1024, WriteBufferSize: 1024}
	conn, response, err := dialer.DialContext(ctx, url, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	s := &socket{conn: conn}
	if resumable {
		err = s.send("session", "{}", `"session_id"`)
		s.numbered = true
	}
	return s, err
}

// step checks that the server has counted to n, and that it ends and scores the episode when it should.
func (s *socket) step(n int, last, scored bool) error {
	wanted := []string{`"text":"` + strconv.Itoa(n) + `"`, `"done":` + strconv.FormatBool(last)}
	if scored && last {
		wanted = append(wanted, `"step_credit"`)
	}
	return s.send("step", `{"type":"call_tool","tool_name":"count","arguments":{}}`, wanted...)
}

// send makes a request, whose reply must hold all that is wanted.
func (s *socket) send(typ, data string, wanted ...string) error {
	message := []byte(`{"type":"` + typ + `","data":` + data)
	if s.numbered {
		s.seq++
		message = fmt.Appendf(message, `,"seq":%d`, s.seq)
	}
	if err := errors.Join(s.conn.SetReadDeadline(time.Now().Add(replyLimit)), s.conn.WriteMessage(websocket.TextMessage, append(message, '}'))); err != nil {
		return err
	}
	_, reply, err := s.conn.ReadMessage()
	for _, part := range wanted {
		if err == nil && !bytes.Contains(reply, []byte(part)) {
			err = fmt.Errorf("the reply to a %s has no %s: %.500s", typ, part, reply)
		}
	}
	return err
}

package main

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/gymd-dev/gymd/internal/test/bench/rig"
)

// workers is how many requests are in flight, whatever the number of sessions. More
// would let the server do more for each wake-up, which would hide growth.
const workers = 64

// A player puts one load on a server of its own.
type player struct {
	load
	server  *rig.Server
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
	args := []string{os.Args[0], serveArgument, "plain", "--max-sessions", strconv.Itoa(l.sessions), "--max-steps", strconv.Itoa(l.episodeSteps)}
	if l.rubric {
		args[2] = "scored"
	}
	if l.store {
		if p.scratch, err = os.MkdirTemp("", "gymd-scale"); err != nil {
			return nil, err
		}
		args = append(args, "--store", filepath.Join(p.scratch, "episodes.db"))
	}
	if p.server, err = rig.Start(ctx, "", func(port string) []string { return append(args, "--addr", "127.0.0.1:"+port) }); err != nil {
		return nil, err
	}
	if err := p.inTurns(ctx, 1, func(i, _ int) (err error) {
		p.sockets[i], err = openSocket(p.server, l.resumable)
		return err
	}); err != nil {
		return nil, err
	}
	_, err = p.costOfAStep(ctx, 1)
	return p, err
}

func (p *player) stop() {
	for _, s := range p.sockets {
		if s != nil {
			_ = s.Close() // first, or the server would wait for it
		}
	}
	if p.server != nil {
		p.server.Stop()
	}
	_ = os.RemoveAll(p.scratch) // it ignores an empty path
}

// costOfAStep plays episodes in every session, and returns the server's seconds for each request.
// A reset counts as one, or short episodes would seem dearer and flatter the ratio.
func (p *player) costOfAStep(ctx context.Context, episodes int) (float64, error) {
	turns := episodes * (1 + p.episodeSteps)
	before := p.server.CPUSeconds()
	err := p.inTurns(ctx, turns, func(i, turn int) error {
		if step := turn % (1 + p.episodeSteps); step > 0 {
			return p.sockets[i].step(step, step == p.episodeSteps, p.rubric)
		}
		return p.sockets[i].send("reset", "{}", `"type":"observation"`)
	})
	return (p.server.CPUSeconds() - before) / float64(turns*p.sessions), err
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
	rig.Socket
	numbered bool
	seq      int
}

func openSocket(server *rig.Server, resumable bool) (*socket, error) {
	conn, err := server.Dial("/ws")
	if err != nil {
		return nil, err
	}
	s := &socket{Socket: conn}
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
	if s.numbered {
		s.seq++
		data += `,"seq":` + strconv.Itoa(s.seq)
	}
	return s.Ask(`{"type":"`+typ+`","data":`+data+`}`, wanted...)
}

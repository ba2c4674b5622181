package bench

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/gorilla/websocket"
)

var (
	resetMessage = []byte(`{"type":"reset","data":{}}`)
	closeMessage = []byte(`{"type":"close"}`)
)

// A socket is one worker's end of /ws. It can be opened again after it is closed.
type socket struct {
	*stepper
	run   *run
	conn  *websocket.Conn // nil while closed
	reply bytes.Buffer
}

func (r *run) newSockets() []*socket {
	sockets := make([]*socket, r.Connections)
	for i := range sockets {
		sockets[i] = &socket{run: r, stepper: newStepper("{", r.Action, i)}
	}
	return sockets
}

// closeSockets closes in good order, unless the run has failed.
func (r *run) closeSockets(sockets []*socket) {
	if r.err == nil {
		r.each(len(sockets), dialers, func(i int) error { return sockets[i].close() })
	}
	for _, s := range sockets {
		s.drop()
	}
}

// open connects and resets.
func (s *socket) open() error {
	if err := s.connect(); err != nil {
		return err
	}
	return s.resetIfDone()
}

func (s *socket) connect() error {
	dialer := websocket.Dialer{HandshakeTimeout: s.run.Timeout, ReadBufferSize: 1024, WriteBufferSize: 1024}
	conn, response, err := dialer.Dial(s.run.ws.String(), s.run.credentials())
	if response != nil {
		defer response.Body.Close()
	}
	if errors.Is(err, websocket.ErrBadHandshake) {
		body, _ := io.ReadAll(response.Body) // the dialer has it in memory
		err = wrongReply(fmt.Errorf("status %s", response.Status), body)
	}
	if err != nil {
		return fmt.Errorf("connecting to %s: %w", s.run.ws.Redacted(), err)
	}
	s.conn, s.needReset = conn, true
	return nil
}

func (s *socket) openAndStep() error {
	if err := s.open(); err != nil {
		return err
	}
	return s.step()
}

func (s *socket) resetIfDone() error {
	if !s.needReset {
		return nil
	}
	return s.ask("reset", resetMessage)
}

func (s *socket) step() error { return s.ask("step", s.request.next()) }

func (s *socket) ask(what string, message []byte) error {
	reply, err := s.exchange(message)
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return s.check(reply)
}

// close waits for the server to hang up, so that the session's end is part of the load.
func (s *socket) close() error {
	defer s.drop()
	if s.conn == nil {
		return nil
	}
	reply, err := s.exchange(closeMessage)
	if err == nil {
		return fmt.Errorf("close: %w", wrongReply(errors.New("no request was waiting for a reply"), reply))
	}
	if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() {
		return fmt.Errorf("close: %w", err)
	}
	return nil
}

func (s *socket) drop() {
	if s.conn != nil {
		_ = s.conn.Close() // nothing is left to send
		s.conn = nil
	}
}

// exchange sends a message and returns the next one, which is valid until the next call.
func (s *socket) exchange(message []byte) ([]byte, error) {
	deadline := time.Now().Add(s.run.Timeout)
	if err := errors.Join(s.conn.SetWriteDeadline(deadline), s.conn.SetReadDeadline(deadline)); err != nil {
		return nil, err
	}
	if err := s.conn.WriteMessage(websocket.TextMessage, message); err != nil {
		return nil, err
	}
	_, r, err := s.conn.NextReader()
	if err != nil {
		return nil, fmt.Errorf("no reply: %w", err)
	}
	s.reply.Reset()
	_, err = s.reply.ReadFrom(r)
	return s.reply.Bytes(), err
}

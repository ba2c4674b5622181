package server

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/gymd-dev/gymd/envcore"
)

var (
	errTooLarge = errors.New("the message is too large")
	errNoMemory = errors.New("there is no memory for the message")
)

// A buffer is scratch space that sessions share, so that an idle one holds none.
type buffer struct{ b []byte }

var buffers = sync.Pool{New: func() any { return &buffer{make([]byte, 0, 4096)} }}

func getBuffer() *buffer { return buffers.Get().(*buffer) }

// put returns the buffer to the pool, unless a large message has grown it.
func (buf *buffer) put() {
	if cap(buf.b) <= largeMessage {
		buf.b = buf.b[:0]
		buffers.Put(buf)
	}
}

// A message is what a socket or a request's body held. Its claim is released once it is answered.
type message struct {
	data []byte
	*claim
}

// A deadliner is the connection that a message comes over. A socket's deadline
// must cover writing too, since its reader may be stuck in answering a ping.
type deadliner interface{ SetDeadline(time.Time) error }

// readMessage returns the content of r in memory of its own. After errNoMemory, r has been read to its end.
func (s *Server) readMessage(r io.Reader, conn deadliner) (m message, err error) {
	limit := s.config.MaxMessageBytes
	buf := getBuffer()
	defer buf.put()
	for err == nil {
		if len(buf.b) == cap(buf.b) {
			size := min(2*int64(cap(buf.b)), limit+1)
			if cap(buf.b) < largeMessage { // a buffer from the pool may have any size
				size = min(size, largeMessage)
			} else if m.claim == nil {
				m.claim = s.budget.claim(func() { _ = conn.SetDeadline(time.Now()) })
			}
			if m.claim != nil && !m.grow(min(size, limit), false) {
				m.release()
				rest := limit - int64(len(buf.b))
				buf.b = make([]byte, 0, 4096)
				return message{}, skip(r, rest)
			}
			buf.b = append(make([]byte, 0, size), buf.b...)
		}
		var n int
		n, err = r.Read(buf.b[len(buf.b):cap(buf.b)])
		if buf.b = buf.b[:len(buf.b)+n]; int64(len(buf.b)) > limit {
			err = errTooLarge
		}
	}
	if err != io.EOF {
		m.release()
		return message{}, err
	}
	if m.data = buf.b; cap(buf.b) <= largeMessage {
		m.data = bytes.Clone(buf.b)
	}
	m.arrived()
	return m, nil
}

// skip drops the rest of a message, since a peer that is still sending would not see the refusal.
func skip(r io.Reader, allowed int64) error {
	switch n, err := io.Copy(io.Discard, io.LimitReader(r, allowed+1)); {
	case err != nil:
		return err
	case n > allowed:
		return errTooLarge
	}
	return errNoMemory
}

func (s *Server) errTooLarge() *envcore.Error {
	return &envcore.Error{
		Code:    envcore.CodeValidation,
		Message: fmt.Sprintf("the message is larger than %d bytes: send less, or raise --max-message", s.config.MaxMessageBytes),
	}
}

func (s *Server) errNoMemory() *envcore.Error {
	s.metrics.refusedMemory.Inc()
	return errCapacity("too many large messages are in flight, so this one did not run: send it again in a second, or raise --max-buffered")
}

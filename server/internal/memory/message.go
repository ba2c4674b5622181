package memory

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/gymd-dev/gymd/envcore"
)

// The errors of a message that was not read.
var (
	ErrTooLarge = errors.New("the message is too large")
	ErrNoMemory = errors.New("there is no memory for the message")
)

// A Buffer is scratch space that sessions share, so that an idle one holds none.
type Buffer struct{ B []byte }

var buffers = sync.Pool{New: func() any { return &Buffer{make([]byte, 0, 4096)} }}

// GetBuffer takes an empty buffer from the pool.
func GetBuffer() *Buffer { return buffers.Get().(*Buffer) }

// Put returns the buffer to the pool, unless a large message has grown it.
func (buf *Buffer) Put() {
	if cap(buf.B) <= Large {
		buf.B = buf.B[:0]
		buffers.Put(buf)
	}
}

// A Message is what a socket or a request's body held. It is released once it is answered.
type Message struct {
	Data []byte
	*Reservation
}

// Read returns the content of r in memory of its own. After ErrNoMemory, r has been read to its end.
// A socket's deadline must cover writing too, since its reader may be stuck in answering a ping.
func (b *Budget) Read(r io.Reader, conn interface{ SetDeadline(time.Time) error }) (m Message, err error) {
	limit := b.MaxMessage
	buf := GetBuffer()
	defer buf.Put()
	for err == nil {
		if len(buf.B) == cap(buf.B) {
			size := min(2*int64(cap(buf.B)), limit+1)
			if cap(buf.B) < Large { // a buffer from the pool may have any size
				size = min(size, Large)
			} else if m.Reservation == nil {
				m.Reservation = b.Reserve(0, func() { _ = conn.SetDeadline(time.Now()) })
			}
			if m.Reservation != nil && !m.tryGrow(min(size, limit)) {
				m.Release()
				rest := limit - int64(len(buf.B))
				buf.B = make([]byte, 0, 4096)
				return Message{}, skip(r, rest)
			}
			buf.B = append(make([]byte, 0, size), buf.B...)
		}
		var n int
		n, err = r.Read(buf.B[len(buf.B):cap(buf.B)])
		if buf.B = buf.B[:len(buf.B)+n]; int64(len(buf.B)) > limit {
			err = ErrTooLarge
		}
	}
	if err != io.EOF {
		m.Release()
		return Message{}, err
	}
	if m.Data = buf.B; cap(buf.B) <= Large {
		m.Data = bytes.Clone(buf.B)
	} else {
		m.received(int64(len(m.Data)))
	}
	return m, nil
}

// skip drops the rest of a message, since a peer that is still sending would not see the refusal.
func skip(r io.Reader, allowed int64) error {
	switch n, err := io.Copy(io.Discard, io.LimitReader(r, allowed+1)); {
	case err != nil:
		return err
	case n > allowed:
		return ErrTooLarge
	}
	return ErrNoMemory
}

// Refusal words ErrTooLarge or ErrNoMemory for the client. For any other error it returns nil.
func (b *Budget) Refusal(err error) *envcore.Error {
	switch {
	case errors.Is(err, ErrTooLarge):
		return &envcore.Error{Code: envcore.CodeValidation, Message: fmt.Sprintf("the message is larger than %d bytes: send less, or raise --max-message", b.MaxMessage)}
	case errors.Is(err, ErrNoMemory):
		b.metrics.RefusedMemory.Inc()
		return &envcore.Error{Code: envcore.CodeCapacity, RetryAfterSeconds: 1,
			Message: "too many large messages are in flight, so this one did not run: send it again in a second, or raise --max-buffered"}
	}
	return nil
}

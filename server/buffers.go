package server

import (
	"bytes"
	"errors"
	"io"
	"sync"
)

var errTooLarge = errors.New("the message is too large")

// A buffer is scratch space that sessions share, so that an idle one holds none.
type buffer struct{ b []byte }

var buffers = sync.Pool{New: func() any { return &buffer{make([]byte, 0, 4096)} }}

func getBuffer() *buffer { return buffers.Get().(*buffer) }

// put returns the buffer to the pool, unless a large message has grown it.
func (buf *buffer) put() {
	if cap(buf.b) <= 64<<10 {
		buf.b = buf.b[:0]
		buffers.Put(buf)
	}
}

// readAll returns the content of r in memory of its own, or errTooLarge.
func readAll(r io.Reader, limit int64) ([]byte, error) {
	buf := getBuffer()
	defer buf.put()
	for {
		if len(buf.b) == cap(buf.b) {
			buf.b = append(make([]byte, 0, min(2*int64(cap(buf.b)), limit+1)), buf.b...)
		}
		n, err := r.Read(buf.b[len(buf.b):cap(buf.b)])
		buf.b = buf.b[:len(buf.b)+n]
		switch {
		case int64(len(buf.b)) > limit:
			return nil, errTooLarge
		case err == io.EOF:
			return bytes.Clone(buf.b), nil
		case err != nil:
			return nil, err
		}
	}
}

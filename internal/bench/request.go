package bench

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"strings"
)

// Placeholder stands, in an action, for a message that no other request of the run has.
// The reply must then carry that message, and no other.
const Placeholder = "{{message}}"

// Every message begins with MessagePrefix, and is MessageLength bytes long.
const (
	MessagePrefix = "bench-"
	MessageLength = len(MessagePrefix) + 16
)

// A request is a text that is sent many times, each time with a new message.
type request struct {
	parts   [][]byte // the text around the messages
	serial  uint64
	message []byte
	text    []byte
}

func newRequest(template string, worker int) *request {
	return &request{parts: bytes.Split([]byte(template), []byte(Placeholder)), serial: uint64(worker) << 40} //nolint:gosec // never negative
}

// next returns the text with a new message. It is valid until the next call.
func (r *request) next() []byte {
	r.serial++
	var serial [8]byte
	binary.BigEndian.PutUint64(serial[:], r.serial)
	r.message = hex.AppendEncode(append(r.message[:0], MessagePrefix...), serial[:])
	r.text = appendJoined(r.text[:0], r.parts, r.message)
	return r.text
}

func appendJoined(dst []byte, parts [][]byte, message []byte) []byte {
	for i, part := range parts {
		if i > 0 {
			dst = append(dst, message...)
		}
		dst = append(dst, part...)
	}
	return dst
}

// sentLength is how long a template is once its messages are in.
func sentLength(template string) int {
	return len(template) + strings.Count(template, Placeholder)*(MessageLength-len(Placeholder))
}

package mcpconn

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
)

// MaxMessageBytes bounds one message from a server.
const MaxMessageBytes = 16 << 20

// ErrTooLarge fails a request whose answer is over [MaxMessageBytes]. The session goes on.
var ErrTooLarge = fmt.Errorf("the server sent a message of more than %d MiB", MaxMessageBytes>>20)

const (
	// codeTooLarge is that of the error which stands in for such an answer.
	codeTooLarge = -1_413_413

	// maxLineBytes leaves room for the other fields of an event.
	maxLineBytes = MaxMessageBytes - 1<<10

	// edgeBytes is how much is kept of each end of a line that is too long.
	edgeBytes = 128
)

// An answer's id comes before its result or after it, with at most the version further out.
var (
	idFirst = regexp.MustCompile(`^(?:data:)?\s*\{\s*(?:"jsonrpc"\s*:\s*"2\.0"\s*,\s*)?"id"\s*:\s*(\d+)\s*,\s*(?:"jsonrpc"\s*:\s*"2\.0"\s*,\s*)?"(?:result|error)"`)
	idLast  = regexp.MustCompile(`\}\s*,\s*(?:"jsonrpc"\s*:\s*"2\.0"\s*,\s*)?"id"\s*:\s*(\d+)\s*(?:,\s*"jsonrpc"\s*:\s*"2\.0"\s*)?\}\s*$`)
)

// boundedLines passes on a stream with a message on each line. It turns an answer that is too
// long into an error with the same id, and drops any other such line, so one request fails at most.
type boundedLines struct {
	io.Closer // for a response's body
	from      *bufio.Reader
	prefix    string     // of a line that has a message
	inspector *inspector // for Read
	unread    []byte
	err       error
}

func (b *boundedLines) Read(p []byte) (int, error) {
	for len(b.unread) == 0 {
		if b.err != nil {
			return 0, b.err
		}
		b.unread, b.err = b.next()
		b.unread = b.inspector.pass(b.unread)
	}
	n := copy(p, b.unread)
	b.unread = b.unread[n:]
	return n, nil
}

// next returns a line, which is the caller's to keep.
func (b *boundedLines) next() (line []byte, err error) {
	var head []byte
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		part, err = b.from.ReadSlice('\n')
		if line = append(line, part...); head == nil && len(line) > maxLineBytes {
			head = slices.Clone(line[:edgeBytes])
		}
		if head != nil {
			line = append(line[:0], line[len(line)-edgeBytes:]...)
		}
	}
	if head == nil {
		return line, err
	}
	id := idFirst.FindSubmatch(head)
	if id == nil {
		id = idLast.FindSubmatch(line)
	}
	if id == nil {
		return nil, err
	}
	return fmt.Appendf(nil, `%s{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":"too large"}}`+"\n", b.prefix, id[1], codeTooLarge), err
}

package process

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"sync"
	"unicode"
)

const (
	maxLogLine = 64 << 10 // a longer line is logged in parts
	tailBytes  = 2048
)

// readLines reads to the end, and gives log each line that is not empty. log may be nil.
func readLines(r io.Reader, log func(string)) {
	if log == nil {
		_, _ = io.Copy(io.Discard, r)
		return
	}
	for lines := bufio.NewReaderSize(r, maxLogLine); ; {
		line, err := lines.ReadSlice('\n')
		if text := strings.TrimRight(string(line), "\r\n"); text != "" {
			log(text)
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
	}
}

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	data []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.data = append(t.data, p...); len(t.data) > tailBytes {
		t.data, t.cut = t.data[:copy(t.data, t.data[len(t.data)-tailBytes:])], true
	}
	return len(p), nil
}

// String returns the text with no control characters but line breaks.
func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := string(t.data)
	if t.cut { // half a word could be half a secret
		text = text[strings.IndexAny(text, " \n")+1:]
	}
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if r != '\n' && unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text))
}

package sandbox

import (
	"fmt"
	"io"
	"os"
	"strings"
)

// An output is a process's stdout or stderr. It is a file and not a pipe, so nothing has
// to drain it, what was printed before a crash is there, and the limit on file size ends a flood.
type output struct{ *os.File }

// take returns and clears what was written. Past limit it keeps the start and the end.
func (o output) take(limit int64) (string, error) {
	info, err := o.Stat()
	if err != nil || info.Size() == 0 {
		return "", err
	}
	var kept io.Reader = io.NewSectionReader(o, 0, info.Size())
	if size := info.Size(); size > limit {
		note := fmt.Sprintf("\n[output cut: it had %d bytes, and %d are kept]\n", size, limit)
		kept = io.MultiReader(io.NewSectionReader(o, 0, limit/2), strings.NewReader(note), io.NewSectionReader(o, size-limit/2, limit/2))
	}
	text, err := io.ReadAll(kept)
	if err != nil {
		return "", err
	}
	if err := o.Truncate(0); err != nil {
		return "", err
	}
	_, err = o.Seek(0, io.SeekStart) // the process shares this offset
	return strings.ToValidUTF8(string(text), "\uFFFD"), err
}

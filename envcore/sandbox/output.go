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
	var text strings.Builder
	if size := info.Size(); size <= limit {
		_, err = io.CopyN(&text, io.NewSectionReader(o, 0, size), size)
	} else {
		note := fmt.Sprintf("\n[output cut: it had %d bytes, and %d are kept]\n", size, limit)
		_, err = io.Copy(&text, io.MultiReader(io.NewSectionReader(o, 0, limit/2), strings.NewReader(note), io.NewSectionReader(o, size-limit/2, limit/2)))
	}
	if err != nil && err != io.EOF { //nolint:errorlint // io.CopyN returns it bare, if a thread shortened the file
		return "", err
	}
	if err := o.Truncate(0); err != nil {
		return "", err
	}
	_, err = o.Seek(0, io.SeekStart) // the process shares this offset
	return strings.ToValidUTF8(text.String(), "\uFFFD"), err
}

package taskfile

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/gymd-dev/gymd/internal/load/taskrow"
)

const (
	delimiters     = ",\t;|"
	maxTitleLines  = 50
	maxHeaderBytes = 64 << 10
)

type header struct {
	offset    int // of its line in the text
	delimiter rune
	names     []string
	columns   []taskrow.Column // of the required fields that have one
	err       error            // if some have none
}

// findHeader returns the first line and delimiter that give every field a column.
// Failing that it returns the nearest miss, for the error to speak of.
func (r *reader) findHeader(text []byte) header {
	var best header
	offset, tried := 0, 0
	for line := range bytes.Lines(text) {
		start := offset
		if offset += len(line); len(bytes.Trim(line, delimiters+" \n")) == 0 {
			continue
		}
		for _, delimiter := range delimiters {
			h := header{offset: start, delimiter: delimiter}
			h.names = firstRecord(text[start:min(start+maxHeaderBytes, len(text))], delimiter)
			if h.columns, h.err = r.rule.Locate(h.names); h.err == nil {
				return h
			}
			if best.delimiter == 0 || len(h.columns) > len(best.columns) ||
				(len(h.columns) == len(best.columns) && start == best.offset && len(h.names) > len(best.names)) {
				best = h
			}
		}
		if tried++; tried > maxTitleLines {
			break
		}
	}
	return best
}

// check refuses a header under which no row could be a task.
func (h header) check() error {
	for _, c := range h.columns {
		if name := h.names[c.Index]; h.err == nil && slices.Contains(h.names[c.Index+1:], name) {
			return fmt.Errorf("two columns are named %q: rename one", name)
		}
	}
	return h.err
}

// skipTitle logs the lines above the header. One that has a row's shape may be a task, as after sorting a sheet.
func (r *reader) skipTitle(above []byte, h header) error {
	n := 0
	for line := range bytes.Lines(above) {
		n++
		cells := filled(firstRecord(line, h.delimiter))
		if len(cells) == 0 {
			continue
		}
		lacksField := slices.ContainsFunc(h.columns, func(c taskrow.Column) bool { return c.Index >= len(cells) || cells[c.Index] == "" })
		if !lacksField && len(h.columns) > 1 && line[0] != '#' {
			return r.errorAt(n, errors.New("this line is above the header and could be a task: move it below, or start it with # if it is a title"))
		}
		r.Logger.Info("skipped a line above the header", "file", r.file.Path, "line", n, "text", string(bytes.TrimSpace(line)))
	}
	return nil
}

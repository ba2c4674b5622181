package taskfile

import (
	"bytes"
	"errors"
	"slices"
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
	matches   int // fields that have a column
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
			for _, f := range r.fields {
				h.matches += min(len(f.candidates(h.names)), 1)
			}
			if h.matches == len(r.fields) {
				return h
			}
			if best.delimiter == 0 || h.matches > best.matches ||
				(h.matches == best.matches && start == best.offset && len(h.names) > len(best.names)) {
				best = h
			}
		}
		if tried++; tried > maxTitleLines {
			break
		}
	}
	return best
}

// skipTitle logs the lines above the header. One that has a row's shape may be a task, as after sorting a sheet.
func (r *reader) skipTitle(above []byte, h header, indexes []int) error {
	n := 0
	for line := range bytes.Lines(above) {
		n++
		cells := filled(firstRecord(line, h.delimiter))
		if len(cells) == 0 {
			continue
		}
		lacksField := slices.ContainsFunc(indexes, func(i int) bool { return i >= len(cells) || cells[i] == "" })
		if !lacksField && len(indexes) > 1 && line[0] != '#' {
			return r.errorAt(n, errors.New("this line is above the header and could be a task: move it below, or start it with # if it is a title"))
		}
		r.Logger.Info("skipped a line above the header", "file", r.file.Path, "line", n, "text", string(bytes.TrimSpace(line)))
	}
	return nil
}

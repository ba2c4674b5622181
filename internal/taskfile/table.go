package taskfile

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// twoWayNumber is 1500 or 1.5. Spreadsheets save semicolons where the comma is the decimal mark.
var twoWayNumber = regexp.MustCompile(`^-?[1-9]\d{0,2}[,.]\d{3}$`)

// readTable reads CSV or TSV.
func (r *reader) readTable(text []byte) error {
	h := r.findHeader(text)
	if h.delimiter == 0 {
		return nil // only empty cells
	}
	headerLine := lineAt(text, h.offset)
	indexes, err := locate(r.fields, h.names)
	if err != nil {
		return r.errorAt(headerLine, fmt.Errorf("header: %w", err))
	}
	if err := r.skipTitle(text[:h.offset], h, indexes); err != nil {
		return err
	}
	r.warnOfSplitColumn(h.names)

	rows := rowReader{reader: r, header: h, indexes: indexes, values: make([]string, len(indexes))}
	records := newRecords(text[h.offset:], h.delimiter)
	for first := true; ; first = false {
		cells, line, err := records.next()
		line += headerLine - 1
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil, first, len(filled(cells)) == 0:
		case slices.EqualFunc(filled(cells), filled(h.names), strings.EqualFold):
			r.Logger.Info("skipped a repeat of the header", "file", r.file.Path, "line", line)
		default:
			err = rows.read(cells)
		}
		if err != nil {
			return r.errorAt(line, err)
		}
	}
}

type rowReader struct {
	*reader
	header     header
	indexes    []int
	values     []string
	firstWidth int
}

func (t *rowReader) read(cells []string) error {
	if err := t.checkWidth(cells); err != nil {
		return err
	}
	for i, index := range t.indexes {
		if index >= len(cells) {
			return fmt.Errorf("the row ends before its %s", t.fields[i].name)
		}
		t.values[i] = cells[index]
		if t.header.delimiter == ';' && t.fields[i].role == answerRole && twoWayNumber.MatchString(cells[index]) {
			return fmt.Errorf("in a file with semicolons the answer %s could be thousands or a decimal: "+
				"write it like 1500 or 1.5, or save the file with commas or tabs", cells[index])
		}
	}
	return t.add(t.values)
}

// checkWidth catches an unquoted delimiter, which shifts cells into the wrong columns.
// Empty cells beyond the header pass only if every row has them.
func (t *rowReader) checkWidth(cells []string) error {
	if t.firstWidth == 0 {
		t.firstWidth = len(cells)
	}
	const advice = "put quotes around a cell that holds %q"
	if used, named := len(filled(cells)), len(filled(t.header.names)); used > named {
		return fmt.Errorf("the row has %d cells and the header %d: "+advice, used, named, t.header.delimiter)
	}
	if len(cells) != t.firstWidth && max(len(cells), t.firstWidth) > len(t.header.names) {
		return fmt.Errorf("the row has %d cells and the first row %d: "+advice, len(cells), t.firstWidth, t.header.delimiter)
	}
	return nil
}

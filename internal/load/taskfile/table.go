package taskfile

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/internal/load/taskrow"
)

// ambiguousNumber matches 1,500 and 1.500, which could each be 1500 or 1.5.
// Spreadsheets save semicolons where the comma is the decimal mark.
var ambiguousNumber = regexp.MustCompile(`^-?[1-9]\d{0,2}[,.]\d{3}$`)

// The two sides of a thousands comma, as in "$1" and "800.50 a year".
var (
	beforeComma = regexp.MustCompile(`(^|[^\d.])\d{1,3}$`)
	afterComma  = regexp.MustCompile(`^\d{3}(\D|$)`)
)

// readTable reads CSV or TSV.
func (r *reader) readTable(text []byte) error {
	h := r.findHeader(text)
	if h.delimiter == 0 {
		return nil // only empty cells
	}
	headerLine := lineAt(text, h.offset)
	if err := h.check(); err != nil {
		return r.errorAt(headerLine, fmt.Errorf("header: %w", err))
	}
	if err := r.skipTitle(text[:h.offset], h); err != nil {
		return err
	}

	rows := rowReader{reader: r, header: h}
	row := taskrow.Row{Names: h.names, Value: rows.value}
	records := newRecords(text[h.offset:], h.delimiter)
	for first := true; ; first = false {
		cells, line, err := records.next()
		line += headerLine - 1
		switch {
		case errors.Is(err, io.EOF):
			return rows.splitNumber
		case err != nil: // there is no telling where the next row starts
			return r.errorAt(line, err)
		case first, len(filled(cells)) == 0:
		case slices.EqualFunc(filled(cells), filled(h.names), strings.EqualFold):
			r.Logger.Info("skipped a repeat of the header", "file", r.file.Path, "line", line)
		default:
			rows.cells = cells
			if err = rows.check(cells); err == nil {
				rows.noteSplitNumber(cells, records.forms, line)
				rows.warnOfComment(cells[0], records.forms[0], line)
			}
			r.add(position{Line: line}, row, err)
		}
	}
}

type rowReader struct {
	*reader
	header     header
	cells      []string // of the present row
	firstWidth int

	splitNumber   error // of the first row whose answer may be cut at a thousands comma; nil once numbersFollow
	numbersFollow bool  // some row has three digits after an answer that is surely whole
	comments      int
}

// noteSplitNumber looks for an answer such as 1,800 that fills the next column, so that the row's width is right.
func (t *rowReader) noteSplitNumber(cells []string, forms []cellForm, line int) {
	i := slices.IndexFunc(t.header.columns, func(c taskrow.Column) bool { return c.Field == taskrow.Answer })
	if i < 0 || t.header.delimiter != ',' || t.numbersFollow {
		return
	}
	at := t.header.columns[i].Index
	if at+1 >= len(cells) || !afterComma.MatchString(cells[at+1]) {
		return
	}
	switch {
	case forms[at].quoted || forms[at+1].quoted || !beforeComma.MatchString(cells[at]):
		t.splitNumber, t.numbersFollow = nil, true
	case t.splitNumber == nil && !forms[at+1].afterSpace:
		whole := cells[at] + "," + cells[at+1]
		t.splitNumber = t.errorAt(line, fmt.Errorf("the answer could be %.80q or %.80q: put quotes around the one that is meant", cells[at], whole))
	}
}

// warnOfComment leaves the row in, since a prompt may start with # too.
func (t *rowReader) warnOfComment(first string, form cellForm, line int) {
	const maxWarnings = 10
	if form.quoted || !strings.HasPrefix(first, "#") && !strings.HasPrefix(first, "//") {
		return
	}
	if t.comments++; t.comments <= maxWarnings {
		t.Logger.Warn("a row that looks like a comment is read as a task: delete it, or put quotes around its first cell",
			"file", t.file.Path, "line", line, "text", first)
	} else if t.comments == maxWarnings+1 {
		t.Logger.Warn("more rows look like comments, and are not listed", "file", t.file.Path, "line", line)
	}
}

func (t *rowReader) value(column int) taskrow.Value {
	if column >= len(t.cells) {
		return taskrow.Value{}
	}
	return taskrow.Value{Kind: taskrow.Text, Text: t.cells[column]}
}

func (t *rowReader) check(cells []string) error {
	if err := t.checkWidth(cells); err != nil {
		return err
	}
	for _, c := range t.header.columns {
		if c.Index >= len(cells) {
			return fmt.Errorf("the row ends before its %s", c.Field)
		}
		if t.header.delimiter == ';' && c.Field == taskrow.Answer && ambiguousNumber.MatchString(cells[c.Index]) {
			return fmt.Errorf("in a file with semicolons the answer %s could be thousands or a decimal: "+
				"write it like 1500 or 1.5, or save the file with commas or tabs", cells[c.Index])
		}
	}
	return nil
}

// checkWidth catches an unquoted delimiter, which shifts cells into the wrong columns.
// Empty cells beyond the header pass only if every row has them.
func (t *rowReader) checkWidth(cells []string) error {
	const advice = "put quotes around a cell that holds %q"
	if used, named := len(filled(cells)), len(filled(t.header.names)); used > named {
		return fmt.Errorf("the row has %d cells and the header %d: "+advice, used, named, t.header.delimiter)
	}
	if t.firstWidth == 0 {
		t.firstWidth = len(cells)
	}
	if len(cells) != t.firstWidth && max(len(cells), t.firstWidth) > len(t.header.names) {
		return fmt.Errorf("the row has %d cells and the first row %d: "+advice, len(cells), t.firstWidth, t.header.delimiter)
	}
	return nil
}

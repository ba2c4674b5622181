package taskfile

import (
	"bytes"
	"encoding/csv"
	"errors"
	"strings"
	"unicode"
)

var errQuoting = errors.New(`a cell that starts with " must end with one, and have each " inside it doubled`)

// records reads delimited text. It allows a quote inside an unquoted cell, as in 5" nail, and trims
// such cells. It refuses a broken quoted cell, which in csv's lazy mode swallows the rows after it.
type records struct {
	csv  *csv.Reader
	text []byte

	// forms has one for each cell of the last record.
	forms []cellForm
}

// A cellForm is how a cell was written.
type cellForm struct{ quoted, afterSpace bool }

func newRecords(text []byte, delimiter rune) *records {
	r := csv.NewReader(bytes.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.ReuseRecord = delimiter, -1, true, true
	r.TrimLeadingSpace = delimiter != '\t' // or it would trim empty cells away
	return &records{csv: r, text: text}
}

// next returns cells that are good until the next call, and the line of the record or its error.
func (r *records) next() (cells []string, line int, err error) {
	start := r.csv.InputOffset()
	if cells, err = r.csv.Read(); err != nil {
		return nil, 0, err // in lazy mode, only io.EOF
	}
	raw := bytes.TrimLeft(r.text[start:r.csv.InputOffset()], "\n")
	r.forms = r.forms[:0]
	for i, cell := range cells {
		untrimmed := len(raw)
		if r.csv.TrimLeadingSpace {
			raw = bytes.TrimLeftFunc(raw, unicode.IsSpace)
		}
		width := len(cell)
		r.forms = append(r.forms, cellForm{quoted: len(raw) > 0 && raw[0] == '"', afterSpace: len(raw) < untrimmed})
		if r.forms[i].quoted {
			inside := strings.ReplaceAll(cell, `"`, `""`)
			if width = len(inside) + 2; width > len(raw) || string(raw[1:width-1]) != inside || raw[width-1] != '"' {
				line, _ = r.csv.FieldPos(i)
				return nil, line, errQuoting
			}
		} else {
			cells[i] = strings.TrimSpace(cell)
		}
		raw = raw[min(width+1, len(raw)):]
	}
	line, _ = r.csv.FieldPos(0)
	return cells, line, nil
}

// firstRecord returns the cells that text begins with, or nil.
func firstRecord(text []byte, delimiter rune) []string {
	cells, _, _ := newRecords(text, delimiter).next()
	return cells
}

// filled returns cells without the empty ones at the end.
func filled(cells []string) []string {
	for len(cells) > 0 && strings.TrimSpace(cells[len(cells)-1]) == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

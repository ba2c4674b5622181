package taskfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/gymd-dev/gymd/internal/jsonx"
)

// jsonStart doesn't match a table's title such as "[draft] Sums".
var jsonStart = regexp.MustCompile(`^\s*(\{|\[\s*([\[\]{"]|$))`)

var leadingComments = regexp.MustCompile(`^(\s*(#|//).*\n)*`)

func looksLikeJSON(text []byte) bool { return jsonStart.Match(text[len(leadingComments.Find(text)):]) }

// readJSON reads a run of objects, or of arrays of them. That covers JSONL, an array, and joined files of either.
func (r *reader) readJSON(text []byte) error {
	if comments := leadingComments.Find(text); len(comments) > 0 {
		r.Logger.Info("skipped comments above the JSON", "file", r.file.Path, "text", string(comments))
		text = append(bytes.Repeat([]byte("\n"), bytes.Count(comments, []byte("\n"))), text[len(comments):]...)
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text))
	rows := objectReader{reader: r, values: make([]string, len(r.fields))}
	for {
		start := len(text) - len(bytes.TrimLeft(text[decoder.InputOffset():], ", \t\n"))
		var row []byte
		var err error
		if kind := decoder.PeekKind(); kind == ']' || (kind == '[' && decoder.StackDepth() == 0) {
			_, err = decoder.ReadToken()
		} else {
			row, err = decoder.ReadValue()
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return r.syntaxError(text, start, err)
		case row == nil:
			continue
		}
		if err := rows.read(row); err != nil {
			return r.errorAt(lineAt(text, start), fmt.Errorf("row %d: %w", r.rows+1, err))
		}
	}
}

// syntaxError blames the line where the row starts, as a row that is cut short is noticed only on the next.
func (r *reader) syntaxError(text []byte, start int, err error) error {
	line := lineAt(text, min(start, len(bytes.TrimRight(text, " \t\n"))))
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("the file ends too soon")
	case ok && errors.Is(err, jsontext.ErrDuplicateName):
		err = fmt.Errorf("the name %.60q appears twice in one object", syntax.JSONPointer.LastToken())
	case ok:
		at := min(int(syntax.ByteOffset), len(text))
		near, _, _ := bytes.Cut(text[at:], []byte("\n"))
		err = fmt.Errorf("%w, at %.20q on line %d", syntax.Err, near, lineAt(text, at))
	}
	return r.errorAt(line, fmt.Errorf("not valid JSON: %w", err))
}

// An objectReader finds the columns anew only when a row's names differ from the last one's.
type objectReader struct {
	*reader
	names   []string
	members [][]byte
	indexes []int
	values  []string
}

func (o *objectReader) read(row []byte) error {
	o.members = o.members[:0]
	changed := o.indexes == nil
	err := jsonx.Members(row, func(name, value []byte) {
		if jsonx.Absent(value) { // joined data sets have a null in each other's columns
			return
		}
		if i := len(o.members); i >= len(o.names) || o.names[i] != string(name) {
			o.names, changed = append(o.names[:i], string(name)), true
		}
		o.members = append(o.members, value)
	})
	if err != nil {
		return err
	}
	if changed || len(o.names) != len(o.members) {
		o.names = o.names[:len(o.members)]
		if o.indexes, err = locate(o.fields, o.names); err != nil {
			return o.blameNull(row, err)
		}
	}
	if o.rows == 0 {
		o.warnOfSplitColumn(o.names)
	}
	for i, index := range o.indexes {
		value := o.members[index]
		if kind := jsonx.Kind(value); kind == '"' {
			value = jsonx.Unquote(value)
		} else if slices.Contains([]jsontext.Kind{'{', '['}, kind) {
			return fmt.Errorf("%q must be text or a number, not %.40s", o.names[index], value)
		}
		o.values[i] = string(value)
	}
	return o.add(o.values)
}

// blameNull returns a plainer cause than err if a field's only column is there, and null.
func (o *objectReader) blameNull(row []byte, err error) error {
	_ = jsonx.Members(row, func(name, _ []byte) { // its syntax is checked
		for _, f := range o.fields {
			if f.candidates(o.names) == nil && f.candidates([]string{string(name)}) != nil {
				err = fmt.Errorf("%q is null", name)
			}
		}
	})
	return err
}

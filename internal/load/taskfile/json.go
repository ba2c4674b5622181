package taskfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/gymd-dev/gymd/internal/load/taskrow"
)

// jsonStart doesn't match a table's title such as "[draft] Sums".
var jsonStart = regexp.MustCompile(`^\s*(\{|\[\s*([\[\]{"]|$))`)

var leadingComments = regexp.MustCompile(`^(\s*(#|//).*\n)*`)

func looksLikeJSON(text []byte) bool { return jsonStart.Match(text[len(leadingComments.Find(text)):]) }

// readJSON reads a run of objects, or of arrays of them. That covers JSONL, an array, and joined files of either.
func (r *reader) readJSON(text []byte) error {
	base := len(leadingComments.Find(text)) // where the decoder began
	if base > 0 {
		r.Logger.Info("skipped comments above the JSON", "file", r.file.Path, "text", string(text[:base]))
	}
	var object taskrow.Object
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text[base:]))
	line, counted := 1, 0 // line is that of the offset counted
	for {
		start := len(text) - len(bytes.TrimLeft(text[base+int(decoder.InputOffset()):], ", \t\n"))
		line, counted = line+bytes.Count(text[counted:start], []byte("\n")), start
		var data []byte
		var err error
		if kind := decoder.PeekKind(); kind == ']' || (kind == '[' && decoder.StackDepth() == 0) {
			_, err = decoder.ReadToken()
		} else {
			data, err = decoder.ReadValue()
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			err = syntaxError(text, base, counted, line, err)
			broken, rest, _ := bytes.Cut(text[start:], []byte("\n"))
			if decoder.StackDepth() > 0 || len(broken) < 2 || !startsLineOfJSONL(rest) {
				return r.errorAt(lineAt(text, min(start, len(bytes.TrimRight(text, " \t\n")))), err)
			}
			r.add(position{Line: line}, taskrow.Row{}, err)
			base = len(text) - len(rest)
			decoder.Reset(bytes.NewBuffer(rest))
		case data != nil:
			row, err := object.Row(data)
			r.add(position{Line: line, Row: r.rows + 1}, row, err)
		}
	}
}

// startsLineOfJSONL reports whether reading can go on after a broken line, with no risk of taking part of it for a row.
func startsLineOfJSONL(rest []byte) bool {
	rest = bytes.TrimLeft(rest, "\n")
	return len(bytes.TrimSpace(rest)) == 0 || rest[0] == '{'
}

// syntaxError words the error of a decoder that began at the offset base, for the row at start and line.
func syntaxError(text []byte, base, start, line int, err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("the file ends too soon")
	case ok && errors.Is(err, jsontext.ErrDuplicateName):
		err = fmt.Errorf("the name %.60q appears twice in one object", syntax.JSONPointer.LastToken())
	case ok:
		at := min(max(base+int(syntax.ByteOffset), start), len(text))
		near, _, _ := bytes.Cut(text[at:], []byte("\n"))
		err = fmt.Errorf("%w, at %.20q on line %d", syntax.Err, near, line-1+lineAt(text[start:], at-start))
	}
	return fmt.Errorf("not valid JSON: %w", err)
}

package jsonx

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth is the deepest nesting of objects and arrays that gymd accepts.
const MaxDepth = 200

// ErrNotObject is returned for valid JSON that is not an object.
var ErrNotObject = errors.New("not a JSON object")

type scanner struct {
	jsontext.Decoder
	input bytes.Buffer // the decoder reads a bytes.Buffer in place
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

func scan(data []byte) *scanner {
	s := scanners.Get().(*scanner)
	s.input = *bytes.NewBuffer(data)
	s.Reset(&s.input, lenientText)
	return s
}

// release leaves the scanner pointing at its input until it is reused or the pool drops
// it, within two collections. Resetting it here too cost 2% of a whole step.
func (s *scanner) release() { scanners.Put(s) }

// finish words the error of reading a value, or else makes sure that nothing follows the value.
func (s *scanner) finish(data []byte, err error) error {
	if err != nil {
		return explain(data, err)
	}
	if offset := s.InputOffset(); len(bytes.TrimLeft(data[offset:], " \t\r\n")) > 0 {
		return fmt.Errorf("unexpected text after the JSON value, at offset %d", offset)
	}
	return nil
}

// Members calls visit for each member of the object in data, and checks the syntax
// of the whole. Names and values may be slices of data.
func Members(data []byte, visit func(name, value []byte)) error {
	if Kind(data) != '{' {
		if err := Valid(data); err != nil {
			return err
		}
		return ErrNotObject
	}
	var name []byte
	return eachPart(data, '}', func(part []byte) {
		if name == nil {
			name = part
		} else {
			visit(Unquote(name), part)
			name = nil
		}
	})
}

// Elements calls visit for each element of data, which must begin as an array.
func Elements(data []byte, visit func(value []byte)) error { return eachPart(data, ']', visit) }

// eachPart visits an array's elements, or an object's names and values in turn, as slices of data.
func eachPart(data []byte, closer jsontext.Kind, visit func(part []byte)) error {
	s := scan(data)
	defer s.release()
	_, err := s.ReadToken()
	for err == nil && s.PeekKind() != closer {
		var part []byte
		if part, err = s.ReadValue(); err == nil {
			end := int(s.InputOffset())
			visit(data[end-len(part) : end : end])
		}
	}
	if err == nil {
		_, err = s.ReadToken()
	}
	return s.finish(data, err)
}

// Valid checks that data is exactly one JSON value.
func Valid(data []byte) error {
	s := scan(data)
	defer s.release()
	_, err := s.ReadValue()
	return s.finish(data, err)
}

// Screen refuses outside input that is not UTF-8 or is nested deeper than MaxDepth.
// It leaves syntax errors to the decoding that follows.
func Screen(data []byte) error {
	if !utf8.Valid(data) {
		return errors.New("the text is not valid UTF-8")
	}
	if len(data) <= MaxDepth || bytes.Count(data, []byte("{"))+bytes.Count(data, []byte("[")) <= MaxDepth {
		return nil
	}
	s := scan(data)
	defer s.release()
	for s.StackDepth() <= MaxDepth {
		if _, err := s.ReadToken(); err != nil {
			return nil // the end of the input, or a syntax error
		}
	}
	return fmt.Errorf("nested deeper than %d levels", MaxDepth)
}

// Kind returns the kind of value that data begins with, or 0 if there is none.
func Kind(data []byte) jsontext.Kind {
	if len(data) > 0 && (data[0] == '{' || data[0] == '"') {
		return jsontext.Kind(data[0])
	}
	return jsontext.Value(data).Kind()
}

// Absent reports whether a member's value is missing or null.
func Absent(value []byte) bool { return len(value) == 0 || string(value) == "null" }

// Unquote returns the text of a valid JSON string. It may be a slice of quoted.
func Unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, quoted) // the error only says that U+FFFD was substituted
	return text
}

// explain words a syntax error for the person who sent the text.
func explain(data []byte, err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the JSON text ends too soon")
	case !ok:
		return err
	case errors.Is(err, jsontext.ErrDuplicateName):
		return fmt.Errorf("the name %.60q appears twice in one object", syntax.JSONPointer.LastToken())
	}
	rest := bytes.TrimLeft(data[min(int(syntax.ByteOffset), len(data)):], "-")
	if bytes.HasPrefix(rest, []byte("NaN")) || bytes.HasPrefix(rest, []byte("Infinity")) {
		return fmt.Errorf("NaN and Infinity are not JSON (offset %d): send a finite number or null", syntax.ByteOffset)
	}
	return fmt.Errorf("%w, at offset %d", syntax.Err, syntax.ByteOffset)
}

package taskfile

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const byteOrderMark = "\ufeff"

// otherFormats are the first bytes of files that tasks often come in, and that gymd doesn't read.
var otherFormats = map[string]string{
	"PK\x03\x04":       "a zip archive or an Excel workbook",
	"\xd0\xcf\x11\xe0": "an Excel workbook",
	"\xff\xff\xff\xff": "Arrow, as from save_to_disk",
	"ARROW1":           "Arrow",
	"\x28\xb5\x2f\xfd": "compressed with zstd",
	"\xfd7zXZ":         "compressed with xz",

	"version https://git-lfs": "a Git LFS pointer and not the data",
}

// decode returns a file's text as UTF-8 with no byte order marks, and \n at the end of lines.
func (r *reader) decode(data []byte) (_ []byte, err error) {
	for magic, format := range otherFormats {
		if bytes.HasPrefix(data, []byte(magic)) {
			return nil, fmt.Errorf("%s: the file is %s: give Parquet, JSONL, JSON, CSV or TSV", r.file.Path, format)
		}
	}
	enc := wideEncoding(data)
	if r.Encoding != "" {
		named, err := htmlindex.Get(r.Encoding)
		if err != nil {
			return nil, fmt.Errorf("unknown %s %q: use a name such as windows-1252, shift_jis or gbk", r.encodingSetting(), r.Encoding)
		}
		if enc == nil && !utf8.Valid(data) {
			enc = named
		}
	}
	if enc != nil {
		if data, err = r.transcode(data, enc); err != nil {
			return nil, err
		}
	}
	text := bytes.TrimRight(bytes.TrimPrefix(data, []byte(byteOrderMark)), "\x1a") // DOS's end of file
	// A mark after the start is what joining files leaves.
	for _, lineEnd := range []string{"\r\n", "\r", "\n" + byteOrderMark} {
		if bytes.Contains(text, []byte(lineEnd)) {
			text = bytes.ReplaceAll(text, []byte(lineEnd), []byte("\n"))
		}
	}
	return unfence(text), r.checkCharacters(text)
}

func gunzip(data []byte) ([]byte, error) {
	if !bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		return data, nil
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(unzipped)
}

// wideEncoding knows UTF-16 and UTF-32 by their mark, or by the zeros of a first character in ASCII.
func wideEncoding(data []byte) encoding.Encoding {
	if len(data) < 4 {
		return nil
	}
	switch start := string(data[:2]); {
	case start == "\x00\x00":
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case (start == "\xff\xfe" || data[1] == 0) && data[2] == 0 && data[3] == 0:
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case start == "\xff\xfe" || data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case start == "\xfe\xff" || data[0] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}

// transcode refuses what the decoder would quietly replace with U+FFFD.
func (r *reader) transcode(data []byte, enc encoding.Encoding) ([]byte, error) {
	text, err := enc.NewDecoder().Bytes(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.file.Path, err)
	}
	if i := bytes.Index(text, []byte("\ufffd")); i >= 0 {
		if again, err := enc.NewEncoder().Bytes(text); err != nil || !bytes.Equal(again, data) {
			return nil, r.errorAt(lineAt(text, i), fmt.Errorf("the text is not valid %v", enc))
		}
	}
	return text, nil
}

func (r *reader) checkCharacters(text []byte) error {
	n := 0
	for line := range bytes.Lines(text) {
		if n++; !utf8.Valid(line) {
			return r.errorAt(n, fmt.Errorf("the text is not UTF-8: save it as that, or name its encoding, as in %s windows-1252", r.encodingSetting()))
		} else if bytes.IndexByte(line, 0) >= 0 {
			return r.errorAt(n, errors.New("there is a NUL byte: the file is damaged or is not text"))
		}
	}
	return nil
}

// unfence removes the Markdown fence around text that was copied from a chat. Lines keep their numbers.
func unfence(text []byte) []byte {
	inside, closed := bytes.CutSuffix(bytes.TrimRight(text, " \n"), []byte("\n```"))
	if i := bytes.IndexByte(inside, '\n'); closed && i >= 0 && bytes.HasPrefix(inside, []byte("```")) {
		return inside[i:]
	}
	return text
}

package envfile

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

var (
	syntaxLine    = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
	bareReference = regexp.MustCompile(`^[^#]*[\[{,][^"'\[{,]*\$\{`)
)

// syntaxError adds to the parser's error the line where that has none, and the usual causes.
func (d *document) syntaxError(data []byte, err error) error {
	at, cause := place{d, 1}, syntaxLine.ReplaceAllString(err.Error(), "")
	if m := syntaxLine.FindStringSubmatch(err.Error()); m != nil && m[1] != "" {
		at.line, _ = strconv.Atoi(m[1]) // only digits
	}
	anchor := unknownAnchor.FindStringSubmatch(cause)
	for i, line := range bytes.Split(data, []byte("\n")) {
		switch here := (place{d, i + 1}); {
		case strings.Contains(cause, "UTF-8") && !utf8.Valid(line):
			return here.errorf("the text is not UTF-8: save it as that")
		case anchor != nil && bytes.Contains(line, []byte("*"+anchor[1])):
			return here.errorf("not valid YAML: no earlier anchor has this name: put text that starts with * in quotes")
		case here.line < at.line:
		case strings.Contains(cause, "expected ','") && bareReference.Match(line):
			return here.errorf(`not valid YAML: inside [...] or {...}, a variable needs quotes, as in "${NAME}"`)
		case here.line == at.line && bytes.HasPrefix(bytes.TrimLeft(line, " "), []byte("\t")):
			return here.errorf("not valid YAML: indent with spaces, not tabs")
		}
	}
	return at.errorf("not valid YAML: %s", cause)
}

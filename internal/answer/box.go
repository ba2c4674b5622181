package answer

import (
	"slices"
	"strings"
	"unicode"
)

// finalBox returns the content of a text's last box, or "" if it has no box. Boxes that only
// punctuation, "and" or "or" part from it are one answer with it, which comes as a list.
func finalBox(text string) (string, error) {
	start, open := lastBox(text)
	if start < 0 {
		return "", nil
	}
	content, _, closed := boxContent(text[open:])
	if !closed {
		return "", errCutOff
	}
	last, err := parse(content)
	if err != nil {
		return "", err
	}
	parts := []string{last.Text}
	for range maxClaims {
		text = text[:start]
		if start, open = lastBox(text); start < 0 {
			return strings.Join(parts, ", "), nil
		}
		content, gap, closed := boxContent(text[open:])
		if !closed || !onlyJoins(gap) {
			return strings.Join(parts, ", "), nil
		}
		if part, err := parse(content); err == nil {
			if same, _ := part.Same(last); !same {
				parts = slices.Insert(parts, 0, part.Text)
			}
		}
	}
	if len(parts) > 1 {
		return "", errHedged
	}
	return last.Text, nil // a model that repeats itself until it is cut off
}

// lastBox returns the offsets of the last \boxed or \fbox and of its argument, or -1.
func lastBox(text string) (start, open int) {
	for end := len(text); ; end = start {
		if start = strings.LastIndexByte(text[:end], '\\'); start < 0 {
			return -1, -1
		}
		for _, command := range []string{`\boxed`, `\fbox`} {
			if rest, ok := strings.CutPrefix(text[start:], command); ok {
				if rest = strings.TrimLeft(rest, " \n"); rest == "" || rest[0] == '{' || isDigit(rest[0]) {
					return start, len(text) - len(rest)
				}
			}
		}
	}
}

// boxContent splits a text that starts with a box's argument: a group in braces, or a number as in $\boxed 5$.
func boxContent(text string) (content, rest string, closed bool) {
	if !strings.HasPrefix(text, "{") {
		rest = strings.TrimLeft(text, "0123456789.,/")
		return strings.TrimRight(text[:len(text)-len(rest)], ","), rest, text != ""
	}
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++ // \{ opens nothing
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return text[1:i], text[i+1:], true
			}
		}
	}
	return "", "", false
}

// onlyJoins reports whether the text between two boxes makes a list of them.
func onlyJoins(gap string) bool {
	for word := range strings.FieldsFuncSeq(gap, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '=' }) {
		if !slices.Contains([]string{"and", "or", "text", "textrm", "mbox", "quad", "qquad"}, strings.ToLower(word)) {
			return false
		}
	}
	return true
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

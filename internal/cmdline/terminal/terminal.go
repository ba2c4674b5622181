// Package terminal makes outside text safe to print.
package terminal

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Line returns text as one line, with escapes for whatever a terminal would obey or hide.
func Line(text string) string { return escape(text, unicode.IsGraphic, goEscape) }

// Text is like [Line], but keeps line breaks and tabs.
func Text(text string) string {
	return escape(text, func(r rune) bool { return unicode.IsGraphic(r) || r == '\n' || r == '\t' }, goEscape)
}

// Exact is like [Line], but also escapes the spaces that look like an ordinary one.
func Exact(text string) string { return escape(text, unicode.IsPrint, goEscape) }

// JSON returns compact JSON with the same meaning, and with the characters that [Line] escapes as JSON's escapes.
func JSON(compact []byte) string { return escape(string(compact), unicode.IsGraphic, jsonEscape) }

func escape(text string, keep func(rune) bool, spell func(rune) string) string {
	var out strings.Builder
	for _, r := range text {
		if keep(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(spell(r))
		}
	}
	return out.String()
}

func goEscape(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") }

func jsonEscape(r rune) (text string) {
	for _, unit := range utf16.AppendRune(nil, r) {
		text += fmt.Sprintf(`\u%04x`, unit)
	}
	return text
}

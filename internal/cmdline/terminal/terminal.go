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
func Line(text string) string { return escape(text, "") }

// Text is like [Line], but keeps line breaks and tabs.
func Text(text string) string { return escape(text, "\n\t") }

func escape(text, kept string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) || strings.ContainsRune(kept, r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

// JSON returns compact JSON with the same meaning, and with those characters as escapes.
func JSON(compact []byte) string {
	var out strings.Builder
	for _, r := range string(compact) {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

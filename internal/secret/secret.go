// Package secret takes keys, tokens and passwords out of text that a server may have echoed them in.
package secret

import (
	"cmp"
	"slices"
	"strings"
)

// A Hider maps each secret to the text that is shown in its place.
type Hider map[string]string

// Whole hides each of the secrets that has minLen bytes or more. A shorter one is too likely to be an ordinary word.
func Whole(secrets []string, minLen int, standIn string) Hider {
	h := Hider{}
	for _, s := range secrets {
		if len(s) >= minLen {
			h[s] = standIn
		}
	}
	return h
}

// Pieces hides any width bytes in a row of a secret, as a server may have cut it short or escaped some of it.
func Pieces(secret string, width int, standIn string) Hider {
	h, width := Hider{}, min(width, len(secret))
	for i := range len(secret) - width + 1 {
		h[secret[i:i+width]] = standIn
	}
	return h
}

// Replace returns text without the secrets. Those that overlap are hidden together, behind the stand-in of the first.
func (h Hider) Replace(text string) string {
	type span struct{ start, end int }
	var spans []span
	for secret := range h {
		for start := 0; secret != ""; start++ {
			at := strings.Index(text[start:], secret)
			if at < 0 {
				break
			}
			start += at
			spans = append(spans, span{start, start + len(secret)})
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	var shown strings.Builder
	end := 0
	for _, s := range spans {
		if s.start >= end {
			shown.WriteString(text[end:s.start] + h[text[s.start:s.end]])
		}
		end = max(end, s.end)
	}
	return shown.String() + text[end:]
}

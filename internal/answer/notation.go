package answer

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	delimiters = strings.NewReplacer(`\$`, `\$`, `\\`, `\\`, "$", "", `\(`, "", `\)`, "", `\[`, "", `\]`, "")

	// A thin space may part thousands, so it stays apart from other spaces.
	spellings = strings.NewReplacer("\r", "", "\t", " ", "\u00a0", " ", "~", " ", `\ `, " ", `\;`, " ", `\:`, " ", `\quad`, " ", `\qquad`, " ",
		`\,`, thinSpace, "\u202f", thinSpace, `\! `, "", `\!`, "", "{,}", ",", `\left`, "", `\right`, "", `\displaystyle`, "",
		"−", "-", "–", "-", "’", "'", `\$`, "$", `\%`, "%", `\times`, "×", `\cdot`, "×", `\div`, "÷",
		`^\circ`, "°", `^{\circ}`, "°", `\degree`, "°")

	textGroup = regexp.MustCompile(`\\(?:text(?:bf|it|rm|normal)?|math(?:rm|bf)|mbox) ?\{([^{}]*)\}`)
	inBase    = regexp.MustCompile(`^(\d\w*)_\{?(\d+)\}?$`)
	fraction  = regexp.MustCompile(`(\d?) ?\\[dt]?frac *(?:\{ *(-?[\d.,]+) *\}|(\d)) *(?:\{ *(-?[\d.,]+) *\}|(\d))`)
)

const thinSpace = "\u2009"

// bare drops what is around an answer: math delimiters, Markdown's bold and a full stop.
func bare(text string) string {
	text = strings.TrimSpace(delimiters.Replace(text))
	if !strings.HasSuffix(text, `\right.`) && !strings.HasSuffix(text, "..") {
		text = strings.TrimSuffix(text, ".")
	}
	return strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(text, "**"), "**"))
}

// plain writes LaTeX's spacing, text and fractions of numbers as they would be typed.
func plain(text string) string {
	text = spellings.Replace(text)
	if !strings.Contains(text, `\`) {
		return text
	}
	return fraction.ReplaceAllStringFunc(textGroup.ReplaceAllString(text, "$1"), func(s string) string {
		m := fraction.FindStringSubmatch(s)
		typed := m[2] + m[3] + "/" + m[4] + m[5] + " "
		if s[0] == '\\' {
			return typed
		}
		return m[1] + " " + typed
	})
}

// isWord tells a word from a product of variables, such as xy or abc.
func isWord(s string) bool {
	return len(s) > 2 && !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsLetter(r) }) && (len(s) > 4 || !slices.IsSorted([]byte(s)))
}

// words returns an answer that is only words, as \text{Evelyn} is, and otherwise "".
func words(text string) string {
	all := strings.Fields(strings.TrimSuffix(plain(text), "."))
	joined := strings.Join(all, " ")
	if strings.ContainsFunc(joined, func(r rune) bool { return r != ' ' && !unicode.IsLetter(r) }) ||
		!slices.ContainsFunc(all, isWord) && !slices.Contains([]string{"no", "No"}, joined) {
		return ""
	}
	return joined
}

func hasWords(text string) bool { return slices.ContainsFunc(strings.Fields(plain(text)), isWord) }

// isSentence reports whether a text is prose about numbers, and so more than an answer.
func isSentence(text string) bool {
	text = strings.TrimSpace(text)
	count := 0
	for word := range strings.FieldsSeq(textGroup.ReplaceAllString(text, "")) {
		if isWord(strings.TrimRight(word, ".,")) {
			count++
		}
	}
	return count > 2 && strings.ContainsAny(text, "0123456789") && (strings.HasSuffix(text, ".") || strings.Contains(text, "\n"))
}

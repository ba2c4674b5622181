package answer

import (
	"regexp"
	"strings"
)

const answerIs = `[*" ]*(?:[:=]|\n|(?:is|(?:would|should|must|could|might|may|will) be)\b:?)`

var (
	// mark matches what points to an answer where there is no box.
	mark = regexp.MustCompile(`(?im)<answer>|####|^[ *]*(?-i:A):[ *]|\b(?:final )?answer` + answerIs)

	sentenceEnd = regexp.MustCompile(`\n|[.!?]\s`)
	// alternative matches a sentence that adds to the one before it: "Or 19", or a lone number.
	alternative = regexp.MustCompile(`^\W*(?:(?i:or)\b|\d[\d.,/]*[^\w\n]*(?:\n|$))`)
)

// A claim is a mark and what follows it, up to the next mark.
type claim struct {
	before, mark, text string
}

// marked returns a text's claims, of which it reads no more than the last maxClaims.
func marked(marks *regexp.Regexp, text string) (claims []claim) {
	found := marks.FindAllStringIndex(text, -1)
	found = found[max(0, len(found)-maxClaims):]
	listsCases := strings.Contains(text, "\nB:") || strings.Contains(text, "\n**B:")
	for i, m := range found {
		end := len(text)
		if i+1 < len(found) {
			end = found[i+1][0]
		}
		c := claim{before: text[:m[0]], mark: strings.ToLower(strings.Trim(text[m[0]:m[1]], " *"))}
		c.text, _, _ = strings.Cut(strings.TrimLeft(text[m[1]:end], " \t\r\n*:"), "</answer>")
		if c.text != "" && (c.mark != "a:" || !listsCases) {
			claims = append(claims, c)
		}
	}
	return claims
}

// sentence returns a text's first sentence or line, with any alternative that follows it.
func sentence(text string) string {
	for end := 0; ; {
		stop := sentenceEnd.FindStringIndex(text[end:])
		if stop == nil {
			return text
		}
		if next := end + stop[1]; !alternative.MatchString(text[next:min(len(text), next+contextBytes)]) {
			return text[:end+stop[0]]
		}
		end += stop[1]
	}
}

// leadingFormula returns the formula that a claim starts with, in math delimiters, or else its first sentence.
func leadingFormula(text string) string {
	for _, pair := range [][2]string{{"$$", "$$"}, {"$", "$"}, {`\(`, `\)`}, {`\[`, `\]`}} {
		if inside, ok := strings.CutPrefix(text, pair[0]); ok {
			if formula, rest, closed := strings.Cut(inside, pair[1]); closed && !strings.ContainsAny(sentence(rest), `$\0123456789`) {
				return formula
			}
		}
	}
	return sentence(text)
}

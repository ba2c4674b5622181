package answer

import (
	"errors"
	"strings"
)

var errUnmarked = errors.New(`no final answer is marked, as with \boxed{...}`)

// Read returns the final answer of a completion: its last box, or else what its last mark points to, or else all of it.
func Read(completion string) (Value, error) {
	reply, box, err := split(completion)
	if err != nil {
		return Value{}, err
	} else if box != "" {
		return parse(box)
	}
	if claims := marked(mark, reply); len(claims) > 0 {
		reply = leadingFormula(claims[len(claims)-1].text)
	}
	if len(reply) > maxAnswerBytes || isSentence(reply) {
		return Value{}, errUnmarked
	}
	return parse(reply)
}

// ReadNumberOrFormula is [ReadNumber] for a caller with algebra, to which an unboxed 2^{10} is an answer too.
func ReadNumberOrFormula(completion string) (Value, error) {
	number, err := ReadNumber(completion)
	if err != nil {
		if v, _ := Read(completion); v.Number == nil && strings.ContainsAny(v.Text, `\^√π`) && !hasWords(v.Text) {
			return v, nil
		}
	}
	return number, err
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

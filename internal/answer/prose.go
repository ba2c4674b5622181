package answer

import (
	"errors"
	"regexp"
	"strings"
)

const (
	answerIs = `[*" ]*(?:[:=]|\n|(?:is|(?:would|should|must|could|might|may|will) be)\b:?)`
	hedges   = `or|maybe|perhaps|not|cannot|\w+n't|never|wrong|incorrect`
	operand  = `\(*-?[$€£]?` + decimal + `%?\)*(?: ?[a-z]+(?:/[a-z]+)?)??(?: per [a-z]+| each)? ?`

	// result stands in for the left side of a calculation, whose numbers are not answers.
	result = "\x00"
)

var (
	errHedged = errors.New("there are several numbers that could be the final one")
	errComma  = errors.New("the final number has a decimal comma or a misplaced comma: write 0.5, not 0,5")

	proseSpellings = strings.NewReplacer(result, " ", "negative ", "-", "Negative ", "-", "minus ", "-", "-**", "**-", "-(", "(-",
		"<b>", "**", "</b>", "**")

	// mark matches what points to an answer where there is no box.
	mark = regexp.MustCompile(`(?im)<answer>|####|^[ *]*(?-i:A):[ *]|\b(?:final )?answer` + answerIs)
	// bold has a group only if the text is neither a heading nor a result, which may be any step of the working.
	bold        = regexp.MustCompile(`\x00[ $]*\*\*[^*\n]*\*\*|\*\*([^*\n]*[^*\n:])\*\*|:\*\*`)
	calculation = regexp.MustCompile(operand + `(?: *[-+*/x×÷^] *` + operand + `)+ *=`)
	// note matches digits that are not numbers of the text: GSM8K's <<9*2=18>>, and the power of a unit.
	note         = regexp.MustCompile(`<<[^<>=\n]*=[^<>\n]*>>|\b([ck]?m|ft|in|units?)(?:\^[23]\b|\^\{[23]\}|[²³])`)
	listMarker   = regexp.MustCompile(`(?m)^ *(?:#+ +)?(\*\*)?\d{1,2}[.)] +`)
	numberFirst  = regexp.MustCompile(`^(?:[\s*_$=≈({"\x00\x60]|about|approximately|exactly|[a-z] ?=)*-?[$€£]?\.?\d`)
	circumstance = regexp.MustCompile(`(\d[^\d,.\n]*) (?:in|for|after|per|every|on)(?: the| all)? \d+ `)
	hedge        = regexp.MustCompile(`(?i)\b(?:` + hedges + `)\b`)

	// sentenceEnd also matches, in its group, the start of an alternative to the sentence: "Or 19", or a lone number.
	sentenceEnd = regexp.MustCompile(`(?:\n|[.!?]\s)(\W*(?:(?i:or|maybe|perhaps)\b|\d[\d.,/]*[^\w\n]*(?m:$)))?`)
	// altered matches a numeral, written as 0, that is part of an expression or is a bound.
	altered = regexp.MustCompile(`(?:\pL|(?:\S *-|\w *\*|[+/×÷^<>≤≥≠±√]=?|\\[a-z]+|\b(?i:than|least|most|under|over|below|above|up to|anything but|half of|twice|sqrt|log))[ ({]*)0|` +
		`0(?:\pN|[.:]0|\.\.\.| *[+^×÷\\π√]| *[-*<>] *[0b-z]\b|/[0b-z]\b| ?(?:[b-fi-knp-rt-zBM]|MM|[bm]n|times 0|` + changers + `)\b)`)
)

// A claim is a text that may give the answer, with all that comes before it.
type claim struct{ before, mark, text string }

// marked returns what follows each of a text's last marks, up to the next one.
func marked(marks *regexp.Regexp, text string) (claims []claim) {
	found := append(marks.FindAllStringIndex(text, -1), []int{len(text)})
	for i := max(0, len(found)-1-maxClaims); i < len(found)-1; i++ {
		start, end := found[i][0], found[i][1]
		c := claim{before: text[:start], mark: strings.ToLower(strings.Trim(text[start:end], " *"))}
		c.text, _, _ = strings.Cut(strings.TrimLeft(text[end:found[i+1][0]], " \t\r\n*:"), "</answer>")
		if c.text != "" && (c.mark != "a:" || !strings.Contains(c.text, "B:")) { // A: and B: list cases
			claims = append(claims, c)
		}
	}
	return claims
}

// sentence returns a text's first sentence or line, with any alternative that follows it.
func sentence(text string) string {
	for _, m := range sentenceEnd.FindAllStringSubmatchIndex(text, maxClaims) {
		if m[2] < 0 {
			return text[:m[0]]
		}
	}
	return text
}

// numberInProse reads a text with no box. Its number is the one that its marks agree on. Failing
// marks it is the one in bold, then the result of the last calculation, then the only number.
func numberInProse(text string) (Value, error) {
	text = note.ReplaceAllString(proseSpellings.Replace(plain(delimiters.Replace(text))), "$1")
	// The numbers of a list go if they start at 1. Any other may be an answer, as in "17. Or 18."
	if items := listMarker.FindAllString(text, 2); items != nil && strings.Trim(items[0], "#*.) ") == "1" && (len(items) > 1 || strings.Contains(items[0], "*")) {
		text = listMarker.ReplaceAllString(text, "$1")
	}
	var lead, claimed string
	for _, c := range marked(mark, text) {
		c.text = calculation.ReplaceAllString(c.text, result)
		first := sentence(c.text)
		if numberFirst.MatchString(first) || strings.HasPrefix(c.mark, "final") && numeral.MatchString(first) {
			if strings.Contains(first, result) || len(strings.Fields(first)) > 3 { // it may be only the start of the working
				first = c.text
			}
			lead, claimed = lead+lastClause(c.before), claimed+first+"\n"
		}
	}
	if claimed != "" {
		return soleNumber(lead, claimed)
	}
	text = calculation.ReplaceAllString(text, result)
	start := max(0, strings.LastIndex(text, result))
	for _, m := range bold.FindAllStringSubmatchIndex(text, -1) {
		if m[2] >= 0 && numberFirst.MatchString(text[m[2]:m[3]]) {
			start = m[0]
			break
		}
	}
	return soleNumber(lastClause(text[:start]), text[start:])
}

// soleNumber returns the value that all the numbers in a text have. The lead is what introduces the text.
func soleNumber(lead, text string) (Value, error) {
	text = circumstance.ReplaceAllString(strings.ReplaceAll(text, "**", ""), "$1 ") // as in "$18 for 9 eggs"
	numerals := numeral.FindAllString(text, maxClaims+1)
	if len(numerals) == 0 {
		return Value{}, errors.New("there is no final number")
	} else if len(numerals) > maxClaims {
		return Value{}, errHedged
	}
	shape := numeral.ReplaceAllString(text, "0")
	before, after, _ := strings.Cut(shape, "0")
	v := Value{Text: numerals[0], Number: valueOf(numerals[0]), Percent: strings.HasPrefix(after, "%")}
	if strings.Contains(shape, "0,0") {
		return Value{}, errComma
	}
	for _, other := range numerals[1:] {
		if n := valueOf(other); n == nil || v.Number == nil || n.Cmp(v.Number) != 0 {
			return Value{}, errHedged
		}
	}
	if v.Number == nil || altered.MatchString(numeral.ReplaceAllString(lead, "n")+shape) || hedge.MatchString(lead+" "+lastClause(before)+" "+after) {
		return Value{}, errors.New("the final number is part of an expression, a bound, a hedge or a denial")
	}
	return v, nil
}

func lastClause(text string) string { return text[strings.LastIndexAny(text, ",.;\n")+1:] }

package answer

import (
	"regexp"
	"slices"
	"strings"
)

const (
	// result stands in for the left side of a calculation, whose numbers are not answers.
	result = "\x00"

	operand = `\(*-?[$€£]?` + decimal + `%?\)*(?: ?[a-z]+(?:/[a-z]+)?)??(?: per [a-z]+| each)? ?`

	// contextBytes is how far on each side of a number its meaning is looked for.
	contextBytes = 48
)

var (
	proseSpellings = strings.NewReplacer(result, " ", "negative ", "-", "Negative ", "-", "minus ", "-", "-**", "**-", "-(", "(-")

	// calculation matches its left side, and GSM8K's note of the result if one follows.
	calculation = regexp.MustCompile(`(?:` + operand + `(?: *[-+*/x×÷^] *` + operand + `)+ *=)(?: *\$?<<[^<>\n]*>>)?`)
	note        = regexp.MustCompile(`<<[^<>=\n]*=[^<>\n]*>>|\b([ck]?m|ft|in|units?)(?:\^[23]\b|\^\{[23]\}|[²³])`)
	listMarker  = regexp.MustCompile(`(?m)^ *(?:#+ +)?(\*\*)?\d{1,2}[.)] +`)
	bold        = regexp.MustCompile(`(\x00[ $]*)?\*\*([^*\n]+)\*\*`)

	// leadsToNumber matches a claim that gives its number at once.
	leadsToNumber = regexp.MustCompile(`^(?:[\s*_$=≈({"\x00` + "`" + `]|\\[(\[]|(?:about|approximately|exactly|[a-z] ?=))*-?[$€£]?\.?\d`)
	// offered matches the end of a text that has just named an alternative, as in "17 eggs, or".
	offered          = regexp.MustCompile(`\d\W*(?:[a-z]+\W+)?(?i:or)\W+(?:[a-z]+ ){0,2}$`)
	alternativeAfter = regexp.MustCompile(`^\W*(?i:or)\b`)
	// circumstance matches the end of a text after which a number tells when or for what, as in "$18 for 9 eggs".
	circumstance = regexp.MustCompile(`\b(?i:in|for|after|per|every|each|during|on|across)(?: the| all)? $`)

	// These match the text on either side of a numeral that doesn't stand for its own value.
	alteredByPrefix = regexp.MustCompile(`(?:[\w^/]|\^\{|(?:\S *- +|[\w)] *[+×÷] *|[±√]|\\[a-z]+[ {]+)[*($]*|` +
		`(?:\b(?i:not|never|than|least|most|under|below|above|up to|half of|twice|sqrt|log)|n't(?: be)?)[ *$({]*|[<>≤≥≠]=?[ $]*)$`)
	alteredBySuffix = regexp.MustCompile(`^(?:\pN|[.,:]\d|\.\.\.|[a-fi-knp-rt-zBM]\b| [b-fijnp-rt-z]\b|\+| *(?:\^|\\[a-z]|[π√]|(?:MM?|B|k|[bBmM]n|[bm]il)\b)| *(?:[-+*/x×÷]|times|plus) *\$?-?\d|` +
		` *[-+×÷<>] *[b-hj-z]\b| (?:squared|cubed|and a half|dozen|hundred|thousand|million|billion)\b| is(?: not|n't| wrong| incorrect))`)
)

// numberInProse reads a text with no box. Its number is the one that its marks agree on. Failing
// marks it is the one in bold, then the result of the last calculation, then the only number.
func numberInProse(text string) (Value, error) {
	text = note.ReplaceAllString(proseSpellings.Replace(plain(text)), "$1")
	// The numbers of a list or of headings go if they start at 1. Any other may be an answer, as in "17. Or 18."
	if items := listMarker.FindAllString(text, 2); items != nil && strings.Trim(items[0], "#*.) ") == "1" && (len(items) > 1 || strings.Contains(items[0], "*")) {
		text = listMarker.ReplaceAllString(text, "$1")
	}
	claims := markedNumbers(text)
	if len(claims) == 0 {
		text = withResults(text)
		claims = boldNumbers(text)
	}
	if len(claims) == 0 {
		return soleNumber(text[max(0, strings.LastIndex(text, result)):])
	}
	var final Value
	for i, c := range claims {
		v, err := soleNumber(c.text)
		if err != nil {
			return Value{}, err
		} else if i > 0 && v.Number.Cmp(final.Number) != 0 || i == 0 && offered.MatchString(before(c.before, len(c.before))) {
			return Value{}, errHedged
		}
		final = v
	}
	return final, nil
}

// withResults drops the left sides of calculations.
func withResults(text string) string {
	if !strings.Contains(text, "=") {
		return text
	}
	return calculation.ReplaceAllString(text, result)
}

// markedNumbers returns the claims that give a number, each cut to the text that must have no other.
func markedNumbers(text string) (claims []claim) {
	var rest string
	for _, c := range marked(mark, text) {
		whole := withResults(c.text)
		if c.text = sentence(whole); leadsToNumber.MatchString(whole) || strings.HasPrefix(c.mark, "final") && numeral.MatchString(c.text) {
			claims, rest = append(claims, c), whole
		}
	}
	// What is more than a number and its unit may be only the start of the working.
	if n := len(claims) - 1; n >= 0 && (strings.Contains(claims[n].text, result) || len(strings.Fields(claims[n].text)) > 3 || !numeral.MatchString(claims[n].text)) {
		claims[n].text = rest
	}
	return claims
}

// boldNumbers returns the numbers in bold, but for headings, and for results, which may be any step of the working.
func boldNumbers(text string) (claims []claim) {
	found := slices.DeleteFunc(bold.FindAllStringSubmatchIndex(text, -1), func(m []int) bool {
		return m[2] >= 0 || m[5]-m[4] > contextBytes || text[m[5]-1] == ':' || !leadsToNumber.MatchString(text[m[4]:m[5]])
	})
	for i, m := range found {
		end := len(text)
		if i+1 < len(found) {
			end = m[5]
		}
		claims = append(claims, claim{before: text[:m[0]], text: text[m[4]:end]})
	}
	return claims
}

// soleNumber returns the value that all the numbers in a text have.
func soleNumber(text string) (sole Value, _ error) {
	matches := numeral.FindAllStringIndex(text, maxClaims+1)
	if len(matches) > maxClaims {
		return Value{}, errHedged
	}
	for i, m := range matches {
		left, right := before(text, m[0]), text[m[1]:min(len(text), m[1]+contextBytes)]
		if circumstance.MatchString(left) && (sole.Number != nil && !strings.Contains(left, " or ") || sole.Number == nil && i+1 < len(matches)) {
			continue
		}
		number := valueOf(text[m[0]:m[1]])
		switch {
		case len(right) > 1 && right[0] == ',' && isDigit(right[1]):
			return Value{}, errComma
		case alternativeAfter.MatchString(right):
			return Value{}, errHedged
		case number == nil || alteredByPrefix.MatchString(left) || alteredBySuffix.MatchString(right):
			return Value{}, errInexact
		case sole.Number != nil && sole.Number.Cmp(number) != 0:
			return Value{}, errHedged
		}
		sole = Value{Text: text[m[0]:m[1]], Number: number, Percent: strings.HasPrefix(right, "%")}
	}
	if sole.Number == nil {
		return Value{}, errNoNumber
	}
	return sole, nil
}

// before returns the few bytes that come before an offset.
func before(text string, offset int) string { return text[max(0, offset-contextBytes):offset] }

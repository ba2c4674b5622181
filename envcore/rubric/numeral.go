package rubric

import (
	"math/big"
	"regexp"
	"strings"
)

const (
	// resultMark stands in for the left side of a calculation, whose numbers are not answers.
	resultMark = "\x00"

	// scaleMark stands in for an abbreviation that may be a scale or a unit, such as the M of 18M.
	scaleMark = "\x01"

	decimal = `(?:(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?|\.\d+)`
	operand = `\(*-?[$€£]?` + decimal + `%?\)*(?: ?[a-z]+(?:/[a-z]+)?)??(?: per [a-z]+| each)?`

	// opening is what may part a number from its sign.
	opening = `(?:[*_({\[$€£]|\\[(\[]|\\boxed\{)`

	maxNumeralBytes = 400
	contextBytes    = 48
)

var (
	abbreviatedScale = regexp.MustCompile(`(\d(?: |\\[ ,])*(?:\\[a-z]+\{ *)?)(?:MM?|B|k|[bBmM]n|[bm]il)\b`)
	spacedThousands  = regexp.MustCompile(`\b\d{1,3}(?:(?:\\,|[\x{2009}\x{202f}])\d{3})+\b`)
	thinSpaces       = strings.NewReplacer(`\,`, ",", "\u2009", ",", "\u202f", ",")

	symbols = strings.NewReplacer(resultMark, " ", "\r", "", "\t", " ", "\u00a0", " ", "−", "-", "–", "-", "’", "'",
		"{,}", ",", `\$`, "$", `\%`, "%", `\!`, "", `\,`, " ", `\ `, " ", `\times`, "×", `\cdot`, "×", `\div`, "÷",
		`\left`, "", `\right`, "", "negative ", "-", "minus ", "-")

	rewrites = []struct {
		from *regexp.Regexp
		to   string
	}{
		{regexp.MustCompile(`<<[^<>=\n]*=[^<>\n]*>>`), ""}, // GSM8K's calculator notes
		{regexp.MustCompile(`\\(?:text|textbf|mathrm|mathbf)\{([^{}]*)\}`), "$1"},
		{regexp.MustCompile(`\^(?:\\circ\b|\{\\circ\})`), "°"},
		{regexp.MustCompile(`(\\[dt]?frac) *(\d)`), "$1{$2}"},
		{regexp.MustCompile(`(\\[dt]?frac\{[^{}]*\}) *(\d)\b`), "$1{$2}"},
		{regexp.MustCompile(`(\d) ?(\\[dt]?frac)`), "$1 $2"},
		{regexp.MustCompile(`\\[dt]?frac\{ *(-?[\d.,]+) *\}\{ *([\d.,]+) *\}`), "$1/$2"},
		{regexp.MustCompile(`\b([ck]?m|ft|in|units?)(?:\^[23]\b|\^\{[23]\}|[²³])`), "$1"},
		{regexp.MustCompile(operand + `(?: *[-+*/x×÷^] *` + operand + `)+ *=`), resultMark},
		{regexp.MustCompile(`(^|[^\w)])-(` + opening + `+) *(\.?\d)`), "$1$2-$3"}, // -(18) is (-18)
	}

	// The groups: a sign on each side of the currency, a mixed number's whole part, a numerator
	// and a denominator or else a simple number, and a scale.
	numeral = regexp.MustCompile(`(-?)[$€£]?(-?)(?:(?:(\d+) )?(` + decimal + `) ?/ ?(` + decimal + `)|(` + decimal + `(?:e[-+]?\d{1,3})?))` +
		`(?: (hundred|thousand|million|billion|trillion)\b)?`)
	scales = map[string]int64{"": 1, "hundred": 1e2, "thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}

	// These match the text on either side of a numeral that doesn't stand for its own value.
	alteredByPrefix = regexp.MustCompile(`(?:[\w^/]|\^\{|(?:\S *- +|[\w)] *[+×÷] *)` + opening + `*|-` + opening + `+ *|` +
		`(?:\b(?:not|never|than|least|most|under|below|above|up to|half of|twice|sqrt|log)|n't(?: be)?)[ *$({]*|(?:<|(?:^|[ *$({])[a-z]?>|[≤≥≠])=?[ $]*)$`)
	alteredBySuffix = regexp.MustCompile(`^(?:\d|[.,:]\d|\.\.\.|[a-fi-knp-rt-z]\b|\+|-?ish\b| *[\^` + scaleMark + `]| *(?:[-+*/x×÷]|times|plus) *\$?-?\d|` +
		` *[-+×÷<>] *[b-hj-z]\b| (?:squared|cubed|and a half|dozen|hundred|thousand|million|billion)\b| is(?: not|n't| wrong| incorrect))`)

	symbolic = regexp.MustCompile(`\\(?:sqrt|pi|pm|mp|[dt]?frac|[lg](?:t|eq?|eqslant)|neq?|log|ln|sin|cos|tan|overline|infty)(?:[^a-z]|$)|[√π±∞]|[^\PN0-9]`)
	// withVariable matches a variable or a function next to a numeral, which is written 0.
	withVariable = regexp.MustCompile(`[a-z]\(0|\b[a-z] +0|0 +[nxyz]\b`)
	decimalComma = regexp.MustCompile(`^,\d`)
	// noOperation matches where the sign of an operation is something else, as in "+18", "km/h" or "t-shirts".
	noOperation  = regexp.MustCompile(`^ *\+|\*\*|[a-z]/[a-z]|/ ?[a-z]{2}|[a-z]-[a-z]{2}`)
	spelledRival = regexp.MustCompile(doubt + ` (?:more|less|fewer|so|not|higher|lower|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|[a-z]+teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty)\b`)
)

// plainNotation puts a text in lower case, without LaTeX's spellings or the left sides of calculations.
func plainNotation(text string) string {
	text = abbreviatedScale.ReplaceAllString(text, "${1}"+scaleMark)
	text = spacedThousands.ReplaceAllStringFunc(text, thinSpaces.Replace)
	text = symbols.Replace(strings.ToLower(text))
	for _, r := range rewrites {
		text = r.from.ReplaceAllString(text, r.to)
	}
	return text
}

// readNumeral returns the value of the numeral text[start:end]. It returns nil if there is none,
// as for 1/0, or if the text around it changes its meaning, as in "not 18" or "18^2".
func readNumeral(text string, start, end int) *big.Rat {
	if end-start > maxNumeralBytes || alteredByPrefix.MatchString(before(text, start)) || alteredBySuffix.MatchString(text[end:min(len(text), end+contextBytes)]) {
		return nil
	}
	m := numeral.FindStringSubmatch(text[start:end])
	signs, whole, numerator, denominator, simple, scale := m[1]+m[2], m[3], m[4], m[5], m[6], m[7]
	value := exactly(numerator + simple)
	if denominator != "" {
		divisor := exactly(denominator)
		if divisor.Sign() == 0 {
			return nil
		}
		value.Quo(value, divisor)
	}
	if whole != "" {
		if value.Cmp(big.NewRat(1, 1)) >= 0 {
			return nil
		}
		value.Add(value, exactly(whole))
	}
	if len(signs) > 1 {
		return nil
	} else if signs == "-" {
		value.Neg(value)
	}
	return value.Mul(value, big.NewRat(scales[scale], 1))
}

// isFormula reports whether a box holds an operation, such as "x<18" or "18!".
func isFormula(box string) bool {
	rest := noOperation.ReplaceAllString(numeral.ReplaceAllString(box, "0"), "")
	return strings.ContainsAny(rest, "+-*/×÷^<>!|"+scaleMark) || withVariable.MatchString(rest)
}

func exactly(digits string) *big.Rat {
	value, _ := new(big.Rat).SetString(strings.ReplaceAll(digits, ",", "")) // numeral has checked the form
	return value
}

// before returns the few bytes that come before an offset.
func before(text string, offset int) string { return text[max(0, offset-contextBytes):offset] }

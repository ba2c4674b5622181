package answer

import (
	"cmp"
	"math/big"
	"regexp"
	"slices"
	"strings"
)

const (
	decimal = `(?:(?:[1-9]\d{0,2}(?:[, ]\d{3})+|\d+)(?:\.\d+)?|\.\d+)`
	// name is the left side of x = 5, a_1 = 5 or \theta = 5.
	name = `(?:[A-Za-z]|\\[a-z]+)(?:_\w|_\{\w+\})?`
	// changers are the words that make the number before them another one, or a bound.
	changers = `at least|at most|and (?:up|over|above|under|below)|plus|minus|squared|cubed|factorial|(?:and a )?half|halves|thirds|` +
		`(?:four|fif|six|seven|eigh|nin|ten|hundred)ths|dozen|(?:hundred|thousand|[mb]illion|trillion)s?|[mb]il|pi|sqrt|sin|cos|tan|log|[ap]\.?m`
)

var (
	delimiters = strings.NewReplacer(`\$`, `\$`, `\\`, `\\`, "$", "", `\(`, "", `\)`, "", `\[`, "", `\]`, "")
	spellings  = strings.NewReplacer("\r", "", "\t", " ", "\u00a0", " ", "\u2009", " ", "\u202f", " ", "~", " ",
		`\ `, " ", `\,`, " ", `\;`, " ", `\:`, " ", `\quad`, " ", `\! `, "", `\!`, "", "{,}", ",", `\left`, "", `\right`, "",
		`\displaystyle`, "", "−", "-", "–", "-", "’", "'", `\$`, "$", `\%`, "%", `\times`, "×", `\cdot`, "×", `\div`, "÷",
		`^\circ`, "°", `^{\circ}`, "°", `\degree`, "°", `\dfrac`, `\frac`, `\tfrac`, `\frac`)
	textGroup = regexp.MustCompile(`\\(?:text(?:bf|it|rm|normal)?|math(?:rm|bf)|mbox) ?\{([^{}]*)\}`)
	fraction  = regexp.MustCompile(`(-?)\\frac *(?:\{ *(-?[\d.,]+) *\}|(\d)) *(?:\{ *(-?[\d.,]+) *\}|(\d))`)

	// The groups: a sign on each side of the currency, a mixed number's whole part, a numerator and
	// a denominator or else a simple number with its exponent in one of three forms, and a scale.
	numeral = regexp.MustCompile(`(-?)[$€£¥₹]?(-?)(?:(?:(\d+) +)?(` + decimal + `) ?/ ?(-?` + decimal + `)|(` + decimal + `)` +
		`(?:[eE]([-+]?\d{1,3})| ?× ?10\^(?:(\d)|\{(-?\d{1,3})\}))?)(?: +(hundred|thousand|million|billion|trillion)\b)?`)
	scales = map[string]int64{"": 1, "hundred": 1e2, "thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}

	// quantity matches an answer that is one number, which may follow a choice's label or a calculation.
	// The groups: a name, a sign, the numeral in brackets or else without, a percent sign, and what may be a unit.
	// A unit may also be raised, as the th of an ordinal is.
	quantity = regexp.MustCompile(`^(?:\([A-J]\) *|(` + name + `) *= *|[\d(][\d.() ]*(?:[-+*/×÷^][\d.(){} ]+)+= *)?([-+]?)[ $]*` +
		`(?:\(([-\d./ ]+)\)|([-$€£¥₹]*[\d.](?:[/eE] ?[-+]?\d|[\d., ]|× ?10\^\{?-?\d+\}?)*(?:hundred|thousand|[a-z]+illion)?))` +
		` *(?:(%|percent)|°(?: *[CF]\b)?|[$€£]|\^\{ units\})?(.*)$`)

	// unitShape matches words such as "sq. ft.", "cm^2" and "km/h".
	unitShape  = regexp.MustCompile(`^[ /]*\pL(?:[\pL ./-]|\^[23]|\^\{[23]\}|[²³])*$`)
	unitWord   = regexp.MustCompile(`/?\pL+`)
	notUnit    = regexp.MustCompile(`(?i)\b(?:` + changers + `|` + hedges + `)\b`)
	shortUnits = strings.Fields("cm mm km kg mg ml mL ft in yd mi lb oz hr hrs sq deg of")
)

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
	if text = spellings.Replace(text); !strings.Contains(text, `\`) {
		return text
	}
	return fraction.ReplaceAllString(textGroup.ReplaceAllString(text, "$1"), " $1$2$3/$4$5 ")
}

// wholeNumber returns the number that all of a text is, or the zero Value.
func wholeNumber(text string) Value {
	// A typeset unit becomes a word, since its letters would be taken for variables once they are plain.
	text = textGroup.ReplaceAllStringFunc(text, func(group string) string {
		if content := plain(group); isUnit(content, true) && !strings.Contains(content, "percent") {
			return " units"
		}
		return group
	})
	m := quantity.FindStringSubmatch(strings.TrimSpace(plain(text)))
	if m == nil || m[6] != "" && !isUnit(m[6], false) {
		return Value{}
	}
	number := valueOf(strings.TrimPrefix(m[2], "+") + strings.TrimSpace(m[3]+m[4]))
	return Value{Number: number, Name: m[1], Percent: m[5] != ""}
}

// isUnit reports whether a text after a number only says what is counted or measured.
// A short word is taken for variables, unless it is a usual unit or is typeset as text.
func isUnit(text string, typeset bool) bool {
	for i, word := range unitWord.FindAllString(text, -1) {
		word, per := strings.CutPrefix(word, "/")
		symbol := i > 0 && per || typeset && (i > 0 || len(word) > 1 || strings.Contains("ghlmstCFJKLNVW", word))
		if !symbol && !isWord(word) && !slices.Contains(shortUnits, word) {
			return false
		}
	}
	return unitShape.MatchString(text) && !notUnit.MatchString(text)
}

// isWord tells a word from a product of variables, such as xy or abc.
func isWord(s string) bool {
	return len(s) > 2 && unitWord.FindString(s) == s && (len(s) > 4 || !slices.IsSorted([]byte(s)))
}

// valueOf returns the value of a numeral. It returns nil for any other text, and for 1/0.
func valueOf(text string) *big.Rat {
	m := numeral.FindStringSubmatch(text)
	if m == nil || m[0] != text || len(text) > maxNumeralBytes || m[1]+m[2] == "--" {
		return nil
	}
	sign, whole, exponent := m[1]+m[2], m[3], cmp.Or(m[7]+m[8]+m[9], "0")
	value, divisor := exactly(m[4]+m[6]+"e"+exponent), exactly(cmp.Or(m[5], "1"))
	if divisor.Sign() == 0 || whole != "" && value.Cmp(divisor) >= 0 {
		return nil
	}
	value.Quo(value, divisor).Add(value, exactly(cmp.Or(whole, "0")))
	return value.Mul(value, exactly(sign+"1")).Mul(value, big.NewRat(scales[m[10]], 1))
}

var separators = strings.NewReplacer(",", "", " ", "")

func exactly(digits string) *big.Rat {
	value, _ := new(big.Rat).SetString(separators.Replace(digits)) // numeral has checked the form
	return value
}

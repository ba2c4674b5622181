package answer

import (
	"math/big"
	"regexp"
	"strings"
)

const (
	decimal = `(?:(?:[1-9]\d{0,2}(?:[,\x{2009}]\d{3})+|\d+)(?:\.\d+)?|\.\d+)`

	// name is the left side of x = 5, a_1 = 5 or \theta = 5.
	name = `(?:[A-Za-z]|\\[a-z]+)(?:_\w|_\{\w+\})?`
)

var (
	// The groups: a sign on each side of the currency, a mixed number's whole part, a numerator and
	// a denominator or else a simple number with its exponent in one of three forms, and a scale.
	numeral = regexp.MustCompile(`(-?)[$€£¥₹]?(-?)(?:(?:(\d+) )?(` + decimal + `) ?/ ?(-?` + decimal + `)|(` + decimal + `)` +
		`(?:[eE]([-+]?\d{1,3})| ?× ?10\^(?:(\d)|\{(-?\d{1,3})\}))?)(?: +(hundred|thousand|million|billion|trillion)\b)?`)
	scales = map[string]int64{"": 1, "hundred": 1e2, "thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}

	// These match all that may stand around the numeral of an answer that is a number. Before it, that
	// is a name or a calculation, a sign and a bracket. After it: the bracket, a percent sign and a unit.
	numberPrefix = regexp.MustCompile(`^(?:(` + name + `) *= *|[\d(][\d.() ]*(?:[-+*/×÷^][\d.(){} ]+)+= *)?([-+]?)[ $]*(\(?) *$`)
	numberSuffix = regexp.MustCompile(`^ *(\)?) *(?:(%)|°(?: *[CF]\b)?|[$€£])? *(.*)$`)

	spacedThousands = regexp.MustCompile(`^-?\d{1,3}(?: \d{3})+$`)
)

// wholeNumber returns the number that all of a text is, or the zero Value.
func wholeNumber(text string) Value {
	text = textGroup.ReplaceAllStringFunc(spellings.Replace(text), func(group string) string {
		content := group[strings.IndexByte(group, '{')+1 : len(group)-1]
		if strings.TrimSpace(content) == "percent" {
			return "%"
		} else if isUnit(content, true) {
			return " units"
		}
		return content
	})
	text = spacedThousands.ReplaceAllStringFunc(strings.TrimSpace(plain(text)), func(s string) string { return strings.ReplaceAll(s, " ", thinSpace) })
	start := strings.LastIndexByte(text, '=') + 1
	m := numeral.FindStringIndex(text[start:])
	if m == nil {
		return Value{}
	}
	m[0], m[1] = start+m[0], start+m[1]
	digits := text[m[0]:m[1]]
	prefix := numberPrefix.FindStringSubmatch(strings.ReplaceAll(text[:m[0]], thinSpace, " "))
	suffix := numberSuffix.FindStringSubmatch(strings.ReplaceAll(text[m[1]:], thinSpace, " "))
	if prefix == nil || suffix == nil || len(prefix[3]) != len(suffix[1]) || prefix[3] != "" && strings.Contains(digits, ",") {
		return Value{}
	}
	number, sign, unit := valueOf(digits), prefix[2], suffix[3]
	if number == nil || sign != "" && number.Sign() < 0 || unit != "" && !isUnit(unit, false) {
		return Value{}
	} else if sign == "-" {
		number.Neg(number)
	}
	return Value{Number: number, Name: prefix[1], Percent: suffix[2] != "" || unit == "percent"}
}

// valueOf returns the value of a match of numeral. It returns nil if there is none, as for 1/0.
func valueOf(text string) *big.Rat {
	if len(text) > maxNumeralBytes {
		return nil
	}
	m := numeral.FindStringSubmatch(text)
	signs, whole, digits, denominator, exponent, scale := m[1]+m[2], m[3], m[4]+m[6], m[5], m[7]+m[8]+m[9], m[10]
	if exponent != "" {
		digits += "e" + exponent
	}
	value := exactly(digits)
	if denominator != "" {
		divisor := exactly(denominator)
		if divisor.Sign() == 0 {
			return nil
		}
		value.Quo(value, divisor)
	}
	if whole != "" {
		if value.Sign() < 0 || value.Cmp(big.NewRat(1, 1)) >= 0 {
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

var separators = strings.NewReplacer(",", "", thinSpace, "")

func exactly(digits string) *big.Rat {
	value, _ := new(big.Rat).SetString(separators.Replace(digits)) // numeral has checked the form
	return value
}

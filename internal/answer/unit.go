package answer

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// unitShape matches words such as "sq. ft.", "cm^2" and "km/h".
	unitShape = regexp.MustCompile(`^ *\pL(?:[\pL ./-]|\^[23]|\^\{[23]\}|[²³])*$`)
	unitWord  = regexp.MustCompile(`/?\pL[\pL.]*`)

	// lastUnit matches what may be a unit at the end of a formula: the words of a \text{...}, or a bare word.
	lastUnit = regexp.MustCompile(`(?:\\[,; ]|[ ~])*(?:` + textGroup.String() + `| (\pL+))(?:\^[23]|\^\{[23]\})?$`)

	shortUnits = strings.Fields("cm mm km kg mg ml mL ft in yd mi lb oz hr hrs sq deg of")
	// notUnits are the words that change the number before them.
	notUnits = strings.Fields("or and not more less plus minus squared cubed factorial half halves third thirds fourths fifths tenths hundredths " +
		"dozen hundred thousand million billion trillion thousands millions billions pi sqrt sin cos tan log ln am pm AM PM a.m p.m A.M P.M")
)

// isUnit reports whether a text after a number only says what is counted or measured.
// A short word is taken for variables, unless it is a usual unit or is set in \text{...}.
func isUnit(text string, inText bool) bool {
	text = strings.ReplaceAll(text, thinSpace, " ")
	for i, word := range unitWord.FindAllString(text, -1) {
		word, per := strings.CutPrefix(strings.TrimSuffix(word, "."), "/")
		typeset := inText && (len(word) > 1 || i > 0 || strings.Contains("ghlmstCFJKLNVW", word))
		if slices.Contains(notUnits, word) || !per && !typeset && !isWord(word) && !slices.Contains(shortUnits, word) {
			return false
		}
	}
	return unitShape.MatchString(text)
}

// withoutUnit drops the unit of a formula such as 2\sqrt3 \text{ cm}.
func withoutUnit(formula string) string {
	m := lastUnit.FindStringSubmatch(formula)
	if m == nil || !isUnit(spellings.Replace(m[1]+m[2]), m[1] != "") {
		return formula
	}
	if quantity := strings.TrimSuffix(formula, m[0]); strings.ContainsAny(quantity, `0123456789\`) && !hasWords(quantity) {
		return quantity
	}
	return formula
}

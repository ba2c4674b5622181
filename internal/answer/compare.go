package answer

import (
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	inBase = regexp.MustCompile(`^(\d\w*)_\{?(\d+)\}?$`)

	// lastUnit matches what may be a unit at the end of a formula: the words of a \text{...}, or a bare word.
	lastUnit = regexp.MustCompile(`(?:\\[,; ]|[ ~])*(?:` + textGroup.String() + `| (\pL+))(?:\^[23]|\^\{[23]\})?$`)
)

// Same reports whether two answers are equal, and whether that is sure without algebra.
func (v Value) Same(other Value) (same, sure bool) {
	if v.Number != nil && other.Number != nil {
		named := v.Name == "" || other.Name == "" || v.Name == other.Name
		return named && (v.Number.Cmp(other.Number) == 0 || v.share().Cmp(other.share()) == 0), true
	}
	if a, b := words(v.Text), words(other.Text); a != "" && b != "" {
		return strings.EqualFold(a, b), true // as algebra, "east" would equal "seat"
	}
	if a, b := inBase.FindStringSubmatch(v.Text), inBase.FindStringSubmatch(other.Text); a != nil && b != nil {
		return slices.Equal(a[1:], b[1:]), true // math-verify doesn't read the base
	}
	same = v.Text == other.Text
	return same, same
}

// share is the number with a percent sign applied.
func (v Value) share() *big.Rat {
	if v.Percent {
		return new(big.Rat).Quo(v.Number, big.NewRat(100, 1))
	}
	return v.Number
}

// LaTeX returns the answer for an algebra system, without its unit.
func (v Value) LaTeX() string {
	switch {
	case v.Number == nil && strings.Trim(plain(v.Text), "ABCDEFGHIJ(), ") == "":
		return plain(v.Text) // math-verify would take \text{A,C} for one name
	case v.Number == nil:
		return withoutUnit(v.Text)
	case v.Name != "":
		return v.Name + "=" + Value{Number: v.Number}.LaTeX()
	case v.Number.IsInt():
		return v.Number.RatString()
	}
	if places, exact := v.Number.FloatPrec(); exact && strings.Contains(v.Text, ".") {
		return v.Number.FloatString(places) // math-verify compares a decimal to six places, and a fraction exactly
	}
	return fmt.Sprintf(`\frac{%v}{%v}`, v.Number.Num(), v.Number.Denom())
}

// withoutUnit drops the unit of a formula such as 2\sqrt3 \text{ cm}.
func withoutUnit(formula string) string {
	m := lastUnit.FindStringSubmatch(formula)
	if m == nil || !isUnit(plain(m[1]+m[2]), m[1] != "") {
		return formula
	}
	if quantity := strings.TrimSuffix(formula, m[0]); strings.ContainsAny(quantity, `0123456789\`) && !hasWords(quantity) {
		return quantity
	}
	return formula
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

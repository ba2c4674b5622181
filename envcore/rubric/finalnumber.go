package rubric

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
)

// These bound the work, so that a policy can't run the step into its deadline and escape a 0.
const (
	maxCompletionBytes = 256 << 10
	maxClaims          = 64
)

var (
	errNoNumber = errors.New("there is no final number")
	errHedged   = errors.New("there are several numbers that could be the final one")
	errInexact  = errors.New("the final number is part of an expression, a bound or a denial")
	errTooLong  = fmt.Errorf("the text is over %d KiB", maxCompletionBytes>>10)
)

const (
	// lead is what may stand between a mark and its number.
	lead = `(?:[\s*_$€£:=≈~({"` + "`" + resultMark + `]|\\[(\[]|\b(?:about|approximately|exactly|probably|maybe|either|[a-z] ?=))*`

	doubt = `\b(?:or|either|maybe|perhaps|possibly|alternatively|also|otherwise|actually|if)\b`
)

// In each pattern of a claim, the group is where the claimed number is to be found.
var (
	markedClaim = regexp.MustCompile(`(?m)(?:\\(?:boxed|fbox) ?\{|<answer>)\s*([^\s}<.])|` +
		`(?:\\(?:boxed|fbox) ?\{|<answer>|####|^[ *]*a:|\banswer[*" ]*(?:[:=]|\n|(?:is|(?:would|should|must|could|might|may|will) be)\b))` +
		lead + `(-?[$€£]?\.?\d)`)
	boldClaim   = regexp.MustCompile(`\*\*(-?[$€£]?\.?\d)(?:[^*\n]{0,40}[^*\n:])?\*\*`)
	boldResult  = regexp.MustCompile(resultMark + `[ $]*\*\*([^*\n]*)\*\*`)
	heading     = regexp.MustCompile(`(?m)^(#+ |\*\*|#+ \*\*)\d+[.)] +([a-z])`)
	caseB       = regexp.MustCompile(`(?m)^[ *]*b:`)
	sentenceEnd = regexp.MustCompile(`\n|[.!?]\s`)
	doubtful    = regexp.MustCompile(doubt)

	// claimOver matches where a claim has ended, so that the number in "\boxed{none} 18" is not its own.
	claimOver = regexp.MustCompile(`}|</answer>|\bor\b`)

	// offered matches the end of a text that has just named an alternative, as in "17 eggs, or maybe".
	offered = regexp.MustCompile(`\d[^\s\w]*(?: [a-z]+)?\W*\b(?:or|alternatively)\W*(?:(?:maybe|perhaps|possibly|else|the|final)\W*)*$`)
)

// FinalNumber returns the one number that a text gives as its answer. The text may be a bare number
// or a whole solution. The error says why there is none, so a [envcore.TaskSpec] can use it in Check.
//
// The answer is what follows ####, \boxed, <answer>, "answer is", "Answer:" or "A:". Failing those it
// is a number in bold, then the result of the last calculation, then the only number. All such claims
// must agree, and no rival may follow the last. Text up to </think> is not read.
func FinalNumber(text string) (*big.Rat, error) {
	if _, reply, found := strings.Cut(text, "</think>"); found {
		text = reply
	}
	if len(text) > maxCompletionBytes {
		return nil, errTooLong
	}
	text = heading.ReplaceAllString(plainNotation(text), "$1$2")
	claims := findClaims(text)
	if len(claims) > maxClaims {
		return nil, errHedged
	}
	var final *big.Rat
	for i, c := range claims {
		end := len(text)
		if i+1 < len(claims) {
			end = claims[i+1].mark
			if stop := sentenceEnd.FindStringIndex(text[c.number:end]); stop != nil {
				end = c.number + stop[0]
			}
		}
		value, err := soleNumber(text[:end], c.number)
		if err != nil {
			return nil, err
		}
		if final == nil && offered.MatchString(before(text, c.mark)) || final != nil && final.Cmp(value) != 0 {
			return nil, errHedged
		}
		final = value
	}
	return final, nil
}

// A claim is a place where a text gives an answer: the offsets of its mark and of what is marked.
type claim struct{ mark, number int }

// findClaims returns the claims of the most explicit kind that the text has, and at least one.
func findClaims(text string) []claim {
	marked := claimsOf(markedClaim, text)
	if len(marked) <= maxClaims && caseB.MatchString(text) { // then A: names a case
		marked = slices.DeleteFunc(marked, func(c claim) bool { return strings.HasPrefix(strings.TrimLeft(text[c.mark:], " *"), "a:") })
	}
	if len(marked) > 0 {
		return marked
	}
	// A result in bold may be any step of the working. Blanks keep the offsets.
	masked := boldResult.ReplaceAllStringFunc(text, func(s string) string { return strings.ReplaceAll(s, "*", " ") })
	if bold := claimsOf(boldClaim, masked); len(bold) > 0 {
		return bold
	}
	last := max(0, strings.LastIndex(text, resultMark))
	return []claim{{last, last}}
}

func claimsOf(pattern *regexp.Regexp, text string) (claims []claim) {
	for _, m := range pattern.FindAllStringSubmatchIndex(text, maxClaims+1) {
		claims = append(claims, claim{mark: m[0], number: max(m[2], m[len(m)-2])})
	}
	return claims
}

// circumstance matches the end of a text after which a number tells when or for what, as in "$18 for 9 eggs".
var circumstance = regexp.MustCompile(`\b(?:in|for|after|per|every|each|during|on|across)(?: the| all)? $`)

// soleNumber returns the value that all the numbers in text[from:] have.
func soleNumber(text string, from int) (*big.Rat, error) {
	span := text[from:]
	matches := numeral.FindAllStringIndex(span, maxClaims+1)
	switch {
	case len(matches) == 0 || from > 0 && claimOver.MatchString(span[:matches[0][0]]):
		return nil, errNoNumber
	case len(matches) > maxClaims || spelledRival.MatchString(span):
		return nil, errHedged
	case symbolic.MatchString(span):
		return nil, errInexact
	}
	sure := !doubtful.MatchString(span)
	var sole *big.Rat
	for _, m := range matches {
		start, end := from+m[0], from+m[1]
		if sole != nil && sure && circumstance.MatchString(before(text, start)) {
			continue
		}
		value := readNumeral(text, start, end)
		if value == nil {
			return nil, errInexact
		} else if sole != nil && sole.Cmp(value) != 0 {
			return nil, errHedged
		}
		sole = value
	}
	return sole, nil
}

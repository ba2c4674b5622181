package rubric

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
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
	errComma    = errors.New("the final number has a decimal comma or a misplaced comma: write 0.5, not 0,5")
	errThinking = errors.New("<think> is never closed, so there is no answer")
	errTooLong  = fmt.Errorf("the text is over %d KiB", maxCompletionBytes>>10)
)

const (
	// lead is what may stand between a mark and its number.
	lead = `(?:[\s*_$€£:=≈~({"` + "`" + resultMark + `]|\\[(\[]|\b(?:about|approximately|exactly|probably|maybe|either|[a-z] ?=))*`

	doubt = `\b(?:or|either|maybe|perhaps|possibly|alternatively|also|otherwise|actually|if)\b`

	// secondThought is the doubt that a plain explanation seldom has a word for.
	secondThought = `\b(?:or|either|maybe|perhaps|possibly|probably|alternative\w*|otherwise|actually|instead|rather|unless|` +
		`could|might|may|wait|hm+|oops|sorry|wrong|incorrect|mistake|correction|guess)\b`
)

// In each pattern of a claim, the group is where the claimed number is to be found.
var (
	markedClaim = regexp.MustCompile(`(?m)(?:\\(?:boxed|fbox) ?\{|<answer>)\s*([^\s}<.])|` +
		`(?:\\(?:boxed|fbox) ?\{|<answer>|####|^[ *]*a:|\banswer[*" ]*(?:[:=]|\n|(?:is|(?:would|should|must|could|might|may|will) be)\b))` +
		lead + `(-?[$€£]?\.?\d)`)
	boldClaim  = regexp.MustCompile(`\*\*(-?[$€£]?\.?\d)(?:[^*\n]{0,40}[^*\n:])?\*\*`)
	boldResult = regexp.MustCompile(resultMark + `[ $]*\*\*([^*\n]*)\*\*`)
	finalMark  = regexp.MustCompile(`\bfinal answer\b(?:[*" ]*is\b)?[\s*_":]*`)
	// finalGoal matches a "final answer" that only introduces the working.
	finalGoal     = regexp.MustCompile(`\b((?:get|find|calculate|compute|determine|obtain) (?:the|our)) final (answer(?:,|[*: ]*\n))`)
	answerHeading = regexp.MustCompile(`^answer[*": ]*$`)
	alternatives  = regexp.MustCompile(`\d\W*(?:or|maybe|perhaps|possibly)\b`)
	listMarker    = regexp.MustCompile(`(?m)^ *((?:#+ +)?(?:\*\*)?)(\d{1,3})([.)](?:\*\*)? +)`)
	box           = regexp.MustCompile(`\\(?:boxed|fbox) ?\{((?:[^{}]|\{[^{}]*\})*)\}`)
	// bareNumber matches a line or sentence that is a number and nothing else.
	bareNumber  = regexp.MustCompile(`^[^\w` + resultMark + `]*(?:(?:it is|it's|and|so) \W*)?\d[\d.,/]*\W*$`)
	caseB       = regexp.MustCompile(`(?m)^[ *]*b:`)
	sentenceEnd = regexp.MustCompile(`\n|[.!?]\s`)
	doubtful    = regexp.MustCompile(doubt)

	// These match what makes rivals of the numbers between two claims, and of those after the last box.
	wavering   = regexp.MustCompile(secondThought)
	retracting = regexp.MustCompile(secondThought + `|` + doubt +
		`|\b(?:no|nope|not|but|however|(?:al)?though|should|would|meant?|think|really|error|answers?|final\w*|correct \w+)\b|n't|\?|\*\*-?[$€£]?\.?\d`)

	// claimOver matches where a claim has ended, so that the number in "\boxed{none} 18" is not its own.
	claimOver = regexp.MustCompile(`}|</answer>|\bor\b`)

	// offered matches the end of a text that has just named an alternative, as in "17 eggs, or maybe".
	offered = regexp.MustCompile(`\d[^\s\w]*(?: [a-z]+)?\W*\b(?:or|alternatively)\W*(?:(?:maybe|perhaps|possibly|else|the|final)\W*)*$`)
)

// FinalNumber returns the one number that a text gives as its answer. The text may be a bare number
// or a whole solution. The error says why there is none, so a [envcore.TaskSpec] can use it in Check.
//
// The answer is what follows ####, \boxed, <answer>, "answer is", "Answer:" or "A:", or the rest of
// the sentence after "final answer". Failing those it is a number in bold, then the result of the last
// calculation, then the only number. All such claims must agree, and no rival may follow one.
// Text up to </think> is not read, and a text that leaves <think> open has no answer.
func FinalNumber(text string) (*big.Rat, error) {
	if strings.LastIndex(text, "<think>") > strings.LastIndex(text, "</think>") {
		return nil, errThinking
	}
	if _, reply, found := strings.Cut(text, "</think>"); found {
		text = reply
	}
	if len(text) > maxCompletionBytes {
		return nil, errTooLong
	}
	text = finalGoal.ReplaceAllString(withoutListMarkers(plainNotation(text)), "$1 $2")
	claims := findClaims(text)
	if len(claims) > maxClaims {
		return nil, errHedged
	}
	var final *big.Rat
	for i, c := range claims {
		next := len(text)
		if i+1 < len(claims) {
			next = max(c.number, claims[i+1].mark)
		}
		value, err := readClaim(text[:next], c, i+1 == len(claims))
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

// withoutListMarkers drops the numbers of a list or of headings that count up from 1.
// Any other number at the start of a line may be an answer, as in "17. Or 18."
func withoutListMarkers(text string) string {
	var out strings.Builder
	markers := listMarker.FindAllStringSubmatchIndex(text, -1)
	number := func(m []int) int {
		n, _ := strconv.Atoi(text[m[4]:m[5]]) // at most three digits
		return n
	}
	done, expected := 0, map[int]bool{} // a set, since lists nest
	for i, m := range markers {
		n, heading := number(m), m[3] > m[2]
		starts := n == 1 && (heading || i+1 < len(markers) && number(markers[i+1]) <= 2)
		if !starts && !expected[n] {
			continue
		}
		expected[n], expected[n+1] = false, true
		out.WriteString(text[done:m[0]])
		// The #### of a heading goes too, as it would mark a number in the title.
		out.WriteString(strings.Repeat("**", strings.Count(text[m[0]:m[1]], "**")%2))
		done = m[1]
	}
	return out.String() + text[done:]
}

// readClaim returns the value of a claim, from a text that ends where the next claim starts.
func readClaim(text string, c claim, last bool) (*big.Rat, error) {
	end, doubts := c.number+len(sentence(text, c.number)), wavering
	if m := box.FindStringSubmatchIndex(text[c.mark:]); m != nil && c.mark+m[0] <= c.number && c.number < c.mark+m[1] {
		if isFormula(text[c.mark+m[2] : c.mark+m[3]]) {
			return nil, errInexact
		}
		closed := c.mark + m[1]
		end = closed + len(sentence(text, closed))
		if last {
			doubts = retracting
		}
	} else if last {
		end = len(text)
	}
	value, err := soleNumber(text[:end], c.number)
	if err == nil && hasRival(text[end:], value, doubts) {
		return nil, errHedged
	}
	return value, err
}

// hasRival reports whether the remarks after a claim offer another value: one that stands alone,
// or one in or after a sentence with a doubt.
func hasRival(remarks string, value *big.Rat, doubts *regexp.Regexp) bool {
	doubted := false
	for _, s := range sentenceEnd.Split(strings.ReplaceAll(remarks, "?", "?\n"), -1) {
		doubted = doubted || doubts.MatchString(s)
		if !doubted && !bareNumber.MatchString(s) {
			continue
		}
		if spelledRival.MatchString(s) || symbolic.MatchString(s) {
			return true
		}
		if other, err := soleNumber(s, 0); !errors.Is(err, errNoNumber) && (err != nil || other.Cmp(value) != 0) {
			return true
		}
	}
	return false
}

// sentence returns the text from an offset to the end of its sentence or line.
func sentence(text string, from int) string {
	if stop := sentenceEnd.FindStringIndex(text[from:]); stop != nil {
		return text[from : from+stop[0]]
	}
	return text[from:]
}

// A claim is a place where a text gives an answer: the offsets of its mark and of what is marked.
type claim struct{ mark, number int }

// findClaims returns the claims of the most explicit kind that the text has, and at least one.
func findClaims(text string) []claim {
	marked := claimsOf(markedClaim, text)
	if len(marked) > maxClaims {
		return marked
	}
	if caseB.MatchString(text) { // then A: names a case
		marked = slices.DeleteFunc(marked, func(c claim) bool { return strings.HasPrefix(strings.TrimLeft(text[c.mark:], " *"), "a:") })
	}
	if box.MatchString(text) {
		marked = slices.DeleteFunc(marked, func(c claim) bool { return headsWorking(text, c) })
	}
	marked = append(marked, finalClaims(text, marked)...)
	slices.SortFunc(marked, func(a, b claim) int { return a.mark - b.mark })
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

// headsWorking reports whether a claim is only an "Answer:" above lines of working.
func headsWorking(text string, c claim) bool {
	mark, below, _ := strings.Cut(text[c.mark:c.number], "\n")
	if !answerHeading.MatchString(mark) || len(mark) == c.number-c.mark || strings.HasSuffix(text[:c.mark], "final ") {
		return false
	}
	line := below + sentence(text, c.number)
	return !bareNumber.MatchString(line) && !alternatives.MatchString(line)
}

// finalClaims returns a claim for each sentence after "final answer" whose number isn't marked already.
func finalClaims(text string, marked []claim) (claims []claim) {
	marks := finalMark.FindAllStringIndex(text, maxClaims+1)
	if len(marks) > maxClaims {
		return make([]claim, len(marks)) // too many to read
	}
	for _, m := range marks {
		rest := sentence(text, m[1])
		numbers := numeral.FindAllStringIndex(rest, maxClaims)
		from := 0
		for len(numbers) > 1 && circumstance.MatchString(before(rest, numbers[0][0])) && !doubtful.MatchString(rest[:numbers[1][0]]) {
			from, numbers = numbers[0][1], numbers[1:]
		}
		if len(numbers) > 0 && !slices.ContainsFunc(marked, func(c claim) bool { return m[0] <= c.number && c.number < m[1]+numbers[0][1] }) {
			claims = append(claims, claim{m[0], m[1] + from})
		}
	}
	return claims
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
		if value == nil && decimalComma.MatchString(text[end:]) {
			return nil, errComma
		} else if value == nil {
			return nil, errInexact
		} else if sole != nil && sole.Cmp(value) != 0 {
			return nil, errHedged
		}
		sole = value
	}
	return sole, nil
}

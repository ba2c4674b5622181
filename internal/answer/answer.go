// Package answer reads the final answer of a model's completion, and the reference that it is graded against.
//
// A completion is read without sight of the reference, so no text can earn a reward for two different answers.
package answer

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
)

// These bound the work, so that a policy can't run the step into its deadline and escape a 0.
const (
	maxUnboxedBytes = 256 << 10
	maxAnswerBytes  = 4 << 10
	maxNumeralBytes = 400
	maxClaims       = 64
)

var (
	errThinking = errors.New("<think> is never closed, so there is no answer")
	errCutOff   = errors.New("the last box is never closed")
	errEmpty    = errors.New("the answer is empty")
	errUnmarked = errors.New(`no final answer is marked, as with \boxed{...}`)
	errNoNumber = errors.New("there is no final number")
	errHedged   = errors.New("there are several numbers that could be the final one")
	errInexact  = errors.New("the final number is part of an expression, a bound or a denial")
	errComma    = errors.New("the final number has a decimal comma or a misplaced comma: write 0.5, not 0,5")
	errTooLong  = fmt.Errorf("the text has no box and is over %d KiB", maxUnboxedBytes>>10)
	errTooBig   = fmt.Errorf("the answer is over %d KiB", maxAnswerBytes>>10)
)

// A Value is one answer, without the text around it.
type Value struct {
	// Text is the answer as it was written: LaTeX, with no box or $ around it.
	Text string

	// Number is set if all of the answer is one number, which may have a name, a currency and a unit.
	Number  *big.Rat
	Name    string // the x of x = 5
	Percent bool   // 50% has the Number 50
}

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

// ReadNumber is [Read] where a number is expected, so it also finds one in a sentence.
// If the answer is a formula instead, the Value has no Number.
func ReadNumber(completion string) (Value, error) {
	reply, box, err := split(completion)
	if err != nil {
		return Value{}, err
	} else if box != "" {
		v, err := parse(box)
		if letter, rest := labelOf(tidy(box), maxUnlistedChoices); v.Number == nil && strings.Contains(box, "("+letter+")") {
			if labelled, _ := parse(rest); labelled.Number != nil { // as contests write \textbf{(C)}\ 12
				return labelled, nil
			}
		}
		return v, err
	}
	if v, err := parse(reply); err == nil && v.Number != nil && !strings.HasPrefix(v.Text, "- ") { // which is a bullet
		return v, nil
	}
	number, err := numberInProse(reply)
	if err != nil {
		if v, _ := Read(reply); v.Number == nil && strings.ContainsAny(v.Text, `\^√π`) && !hasWords(v.Text) {
			return v, nil
		}
	}
	return number, err
}

// split returns what follows a completion's reasoning, and the content of its last box if it has one.
func split(completion string) (reply, box string, err error) {
	reply = completion
	if end := strings.LastIndex(reply, "</think>"); end >= 0 {
		reply = reply[end+len("</think>"):]
	}
	if strings.Contains(reply, "<think>") {
		return "", "", errThinking
	}
	if box, err = finalBox(reply); err == nil && box == "" && len(reply) > maxUnboxedBytes {
		err = errTooLong
	}
	return reply, box, err
}

// parse reads a text that is an answer and nothing else.
func parse(text string) (Value, error) {
	if len(text) > maxAnswerBytes {
		return Value{}, errTooBig
	}
	text = bare(text)
	if text == "" {
		return Value{}, errEmpty
	}
	v := wholeNumber(text)
	v.Text = text
	return v, nil
}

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

// Package answer reads the final answer of a model's completion, and the reference that it is graded against.
//
// A completion is read without sight of the reference, so no text can earn a reward for two different answers.
package answer

import (
	"errors"
	"math/big"
	"regexp"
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
	boxStart = regexp.MustCompile(`\\(?:boxed|fbox)\s*(\{|\d(?:[\d.,/]*\d)?|$)`)
	joiner   = regexp.MustCompile(`^(?i:[^\pL\d=]|and|or|text|textrm|mbox|q?quad)*$`)
)

// A Value is one answer, without the text around it.
type Value struct {
	Text    string   // as it was written, with no box or $ around it
	Number  *big.Rat // set if all of the answer is one number, which may have a name, a currency and a unit
	Name    string   // the x of x = 5
	Percent bool     // 50% has the Number 50
}

// ReadNumber returns a completion's last box, which may hold no Number, or else the final number of its text.
func ReadNumber(completion string) (Value, error) {
	reply, box, err := split(completion)
	if err != nil {
		return Value{}, err
	} else if box != "" {
		return parse(box)
	}
	if v, _ := parse(reply); v.Number != nil && !strings.HasPrefix(v.Text, "- ") { // which is a bullet
		return v, nil
	}
	return numberInProse(reply)
}

// split returns what follows a completion's reasoning, and the content of its last box if it has one.
func split(completion string) (reply, box string, err error) {
	parts := strings.Split(completion, "</think>")
	if reply = parts[len(parts)-1]; strings.Contains(reply, "<think>") {
		return "", "", errors.New("<think> is never closed, so there is no answer")
	}
	if box, err = finalBox(reply); err == nil && box == "" && len(reply) > maxUnboxedBytes {
		err = errors.New("the text has no box and is over 256 KiB")
	}
	return reply, box, err
}

// finalBox returns the content of a text's last box, or "" if it has no box. Boxes that only
// punctuation, "and" or "or" part from it are one answer with it, which comes as a list.
func finalBox(text string) (list string, err error) {
	boxes := boxStart.FindAllStringSubmatchIndex(text, -1)
	if len(boxes) == 0 {
		return "", nil
	}
	last, _, err := readBox(text, boxes[len(boxes)-1])
	list = last.Text
	for i := len(boxes) - 1; i > max(0, len(boxes)-maxClaims); i-- {
		earlier, gap, err := readBox(text[:boxes[i][0]], boxes[i-1])
		if err != nil || !joiner.MatchString(gap) {
			break
		} else if same, _ := earlier.Same(last); !same {
			list = earlier.Text + ", " + list
		}
	}
	return list, err
}

// readBox reads the box that a match of boxStart opens, and returns the text after it.
func readBox(text string, match []int) (v Value, rest string, err error) {
	open := match[2]
	if argument := text[open:match[3]]; argument != "{" { // as in $\boxed 5$
		v, err = parse(argument)
		return v, text[match[3]:], err
	}
	for i, depth := open, 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++ // \{ opens nothing
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				v, err = parse(text[open+1 : i])
				return v, text[i+1:], err
			}
		}
	}
	return Value{}, "", errors.New("the last box is never closed")
}

// parse reads a text that is an answer and nothing else.
func parse(text string) (Value, error) {
	if len(text) > maxAnswerBytes {
		return Value{}, errors.New("the answer is over 4 KiB")
	} else if text = bare(text); text == "" {
		return Value{}, errors.New("the answer is empty")
	}
	v := wholeNumber(text)
	v.Text = text
	return v, nil
}

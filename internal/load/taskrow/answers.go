package taskrow

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// AnswerFormats are the ways to name the right choice.
var AnswerFormats = []string{"letter", "text", "index0", "index1"}

// The indexes of AnswerFormats.
const (
	byLetter = iota
	byText
	fromZero
	fromOne
	formatCount
)

// A formatSet has a bit for each format.
type formatSet uint8

const allFormats formatSet = 1<<formatCount - 1

// A choiceAnswer is an answer to a multiple-choice question, read in every format.
type choiceAnswer struct {
	Value
	fits   formatSet
	choice [formatCount]uint8 // for each format that fits
}

func (a *choiceAnswer) set(format, choice int) {
	a.fits |= 1 << format
	a.choice[format] = uint8(choice) //nolint:gosec // there are at most 26
}

// choices returns those that the answer names in some of the given formats.
func (a *choiceAnswer) choices(among formatSet) (choices []uint8) {
	for format, choice := range a.choice {
		if a.fits&among&(1<<format) != 0 && !slices.Contains(choices, choice) {
			choices = append(choices, choice)
		}
	}
	return choices
}

var (
	loneLetter  = regexp.MustCompile(`^\(?([A-Za-z])[).]?$`)
	wholeNumber = regexp.MustCompile(`^(-?\d+)(\.0+)?$`) // pandas writes 2.0 in a column that has gaps
)

func withoutZeros(text string) string {
	return wholeNumber.ReplaceAllString(strings.TrimSpace(text), "$1")
}

func (l choiceList) interpret(c cell) *choiceAnswer {
	a, text := &choiceAnswer{Value: c.Value}, withoutZeros(c.Text)
	label := text
	letter := loneLetter.FindStringSubmatch(text)
	if letter != nil {
		label = strings.ToUpper(letter[1])
	}
	if i := slices.IndexFunc(l.labels, func(own string) bool { return strings.EqualFold(own, label) }); i >= 0 {
		a.set(byLetter, i)
	} else if i := strings.Index(letters[:len(l.texts)], label); letter != nil && i >= 0 && !slices.ContainsFunc(l.labels, loneLetter.MatchString) {
		a.set(byLetter, i)
	} else if n, err := strconv.Atoi(text); err == nil {
		if n >= 0 && n < len(l.texts) {
			a.set(fromZero, n)
		}
		if n >= 1 && n <= len(l.texts) {
			a.set(fromOne, n-1)
		}
	}
	var same []int
	for i := range l.texts {
		if withoutZeros(l.texts[i]) == text || strings.TrimSpace(l.written[i]) == text {
			same = append(same, i)
		}
	}
	if len(same) == 1 && !HasName(choiceKeyNames, c.name) {
		a.set(byText, same[0])
	}
	return a
}

// readChoiceAnswer reads the first cell, and keeps the formats in which the other cells name the same choice.
// MMLU-Pro, for one, gives both a letter and an index.
func (r *Reader) readChoiceAnswer(list choiceList, cells []cell) (*choiceAnswer, error) {
	if _, err := cells[0].scalar(); err != nil {
		return nil, err
	}
	a := list.interpret(cells[0])
	if a.fits &= r.formats.allowed; a.fits == 0 {
		cause := fmt.Sprintf("the answer %.60q is not the %s of exactly one of the %d choices", a.Text, r.formats.allowed, len(list.texts))
		return nil, r.adviseNoChoices(cause)
	}
	for _, c := range cells[1:] {
		named := list.interpret(c).choices(allFormats)
		for format, choice := range a.choice {
			if !slices.Contains(named, choice) {
				a.fits &^= 1 << format
			}
		}
		if a.fits == 0 {
			return nil, r.conflict(&field{name: Answer, role: answerRole}, cells[0], c)
		}
	}
	return a, nil
}

func (s formatSet) String() string {
	var names []string
	for format, name := range AnswerFormats {
		if s&(1<<format) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, " or ")
}

// formatEvidence narrows down the format of a file's answers, since one row seldom shows it.
type formatEvidence struct {
	allowed formatSet // by the user
	all     formatSet // those that fit every answer
	numbers formatSet // those that fit every answer that could be an index
	used    formatSet // those by which an answer was resolved
}

// newFormatEvidence allows only the format of that name, or every format if there is no such one.
func newFormatEvidence(name string) formatEvidence {
	allowed := allFormats
	if i := slices.Index(AnswerFormats, name); i >= 0 {
		allowed = 1 << i
	}
	return formatEvidence{allowed: allowed, all: allowed, numbers: allowed}
}

func (a *choiceAnswer) isNumber() bool {
	return a.fits&^(1<<byText) != 1<<byLetter && wholeNumber.MatchString(strings.TrimSpace(a.Text))
}

func (e *formatEvidence) add(a *choiceAnswer) {
	if a == nil {
		return
	}
	if e.all &= a.fits; a.isNumber() {
		e.numbers &= a.fits
	}
}

// ResolveAnswer gives a multiple-choice task its letter, by the formats that fit all rows. Letters, texts and
// numbers may be mixed, but all numbers must mean the same. An error is the whole file's, not the row's.
func (r *Reader) ResolveAnswer(task *Task) error {
	a, among := task.answer, r.formats.all
	if a == nil {
		return nil
	}
	if among == 0 && a.isNumber() {
		among = r.formats.numbers
	} else if among == 0 {
		among = allFormats
	}
	choices := a.choices(among)
	if len(choices) == 1 {
		task.Answer = letters[choices[0]:][:1]
		r.formats.used |= among & a.fits
		return nil
	}
	var cause string
	switch among &= a.fits; {
	case among == 0:
		cause, among = "some answers fit only an index from 0, from 1 or a choice's text, and others don't", allFormats&^(1<<byLetter)
	case among&(1<<byText) == 0:
		cause = fmt.Sprintf("the answer %.40s is an index that could count from 0 or from 1", a.Text)
	case among&(1<<byLetter) != 0:
		cause = fmt.Sprintf("the answer %.40s could be a choice's letter or its text", a.Text)
	default:
		cause = fmt.Sprintf("the answer %.40s could be a choice's index or its text", a.Text)
	}
	return r.advise(cause, "say which with "+r.wording.answerFormat()+" "+among.String(), "give the task an "+formatMember+" of "+among.String())
}

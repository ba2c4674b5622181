package answer

import (
	"errors"
	"regexp"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
)

// maxUnlistedChoices is how many letters may be choices in a task that has them only in its prompt.
const maxUnlistedChoices = 10

var (
	errAmbiguous = errors.New("it is ambiguous, since accountants write a negative number so: write it as 4 or -4")
	errNoLetter  = errors.New("it is not the letter of one of the choices")

	// decimalComma matches what is far more likely a number than a list of two.
	decimalComma = regexp.MustCompile(`^-?(?:0,\d+|\d+,0\d+|\d{1,3}(?:\.\d{3})+,\d+)$`)
	// timesE matches what is a multiple of Euler's number with a term, since no program prints a number so.
	timesE = regexp.MustCompile(`^-?(?:[2-9]|\d\d+)e[-+][12]$`)
)

// A Reference is a task's answer: a choice, a number or a formula.
type Reference struct {
	Value

	// Letter is set if the answer is one of the Choices.
	Letter  string
	Choices []string
}

// Symbolic reports whether grading against the reference needs algebra.
func (r Reference) Symbolic() bool { return r.Letter == "" && r.Number == nil }

// ReferenceOf reads a task's answer, which may be a worked solution with a box or another mark.
// The error says why the task can't be graded.
func ReferenceOf(task envcore.Task) (Reference, error) {
	if len(task.Choices) > 0 {
		letter, rest := labelOf(tidy(task.Answer), len(task.Choices))
		if letter == "" || rest != "" {
			return Reference{}, errNoLetter
		}
		return Reference{Value: Value{Text: letter}, Letter: letter, Choices: task.Choices}, nil
	}
	v, err := Read(task.Answer)
	if err != nil {
		return Reference{}, err
	}
	text := tidy(v.Text)
	// Contests give a letter alone, or with its text as in \textbf{(C)}\ 12.
	letter, rest := labelOf(text, maxUnlistedChoices)
	switch unsigned, signLast := strings.CutSuffix(text, "-"); {
	case letter != "" && (text == letter || strings.HasPrefix(text, "("+letter+")")) && !capital.MatchString(rest):
		choices := make([]string, maxUnlistedChoices)
		choices[letter[0]-'A'] = rest
		return Reference{Value: v, Letter: letter, Choices: choices}, nil
	case v.Number != nil && v.Number.Sign() > 0 && strings.HasPrefix(text, "("), signLast && wholeNumber(unsigned).Number != nil:
		return Reference{}, errAmbiguous
	case v.Number == nil && decimalComma.MatchString(text) && !strings.Contains(task.Prompt, "comma"):
		return Reference{}, errComma
	case timesE.MatchString(text), v.Name == "" && strings.Contains(text, "="):
		return Reference{Value: Value{Text: v.Text}}, nil
	}
	return Reference{Value: v}, nil
}

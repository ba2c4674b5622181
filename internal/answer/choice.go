package answer

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// reasons end the naming of a choice: the letters after them are not on offer.
const reasons = `because|since|as|which|not|is (?:the )?(?:correct|right)`

var (
	errNoChoice       = errors.New("no choice is named by its letter")
	errSeveralChoices = errors.New("several choices are named")

	choiceMark = regexp.MustCompile(`(?i)<answer>|\b(?:answer|(?:correct|right|best) (?:option|choice))` + answerIs)

	// The groups: a letter in brackets or else a bare one, and what follows it.
	label = regexp.MustCompile(`(?s)^(?i:option |choice )?(?:[(\[] ?([A-Za-z]) ?[)\]]|([A-Za-z])\b)(.*)`)
	// endsLetter matches what follows a bare letter that is a label.
	endsLetter = regexp.MustCompile(`^(?:$| *[,:;)!\n]|\.(?:\s|$)| - [\pL ]{3}| (?:or|and|` + reasons + `)\b)`)

	reason  = regexp.MustCompile(`(?s)\b(?:` + reasons + `)\b.*`)
	capital = regexp.MustCompile(`\b[A-Z]\b|\([a-z]\)|\b(?:or|and) [a-z]$`)

	emphasis = strings.NewReplacer("**", "", "####", "", `"`, "", "`", "")
)

// ReadChoice returns the letter of the one choice that a completion gives, by its letter or by all of its text.
// It reads the last box, or else all marks, or else all lines. A choice whose text is unknown may be empty.
func ReadChoice(completion string, choices []string) (string, error) {
	reply, box, err := split(completion)
	if err != nil {
		return "", err
	}
	options := make([]Value, len(choices))
	for i, choice := range choices {
		options[i] = option(choice)
	}
	if box != "" {
		letter, err := choiceIn(box, options)
		if err != nil {
			return "", fmt.Errorf("read `%.200s`: %w", box, err)
		}
		return letter, nil
	}
	claims := marked(choiceMark, reply)
	lines := make([]string, len(claims))
	for i, c := range claims {
		lines[i] = c.text
	}
	letter, err := agreedChoice(lines, options)
	if lines = strings.Split(strings.TrimSpace(reply), "\n"); errors.Is(err, errNoChoice) {
		return agreedChoice(lines[max(0, len(lines)-maxClaims):], options)
	}
	return letter, err
}

// agreedChoice returns the choice that all the texts name, of those that name any.
func agreedChoice(texts []string, options []Value) (agreed string, _ error) {
	for _, text := range texts {
		letter, err := choiceIn(text[:min(len(text), maxAnswerBytes)], options)
		if errors.Is(err, errNoChoice) {
			continue
		} else if err != nil || agreed != "" && letter != agreed {
			return "", errSeveralChoices
		}
		agreed = letter
	}
	if agreed == "" {
		return "", errNoChoice
	}
	return agreed, nil
}

// choiceIn returns the choice that a text starts with.
func choiceIn(text string, options []Value) (string, error) {
	line, _, _ := strings.Cut(text, "\n")
	tidied := tidy(text)
	letter, rest := labelOf(tidied, len(options))
	if i := withText(line, options); i >= 0 && (letter == "" || rest != "" || tidy(line) != letter) && !isPosition(tidy(line), len(options)) {
		return string(rune('A' + i)), nil
	} else if letter == "" {
		return "", errNoChoice
	}
	own := int(letter[0] - 'A')
	described := strings.TrimLeft(rest, " .,:)-")
	if i := withText(described, options); i == own {
		return letter, nil
	} else if i >= 0 && !strings.EqualFold(options[i].Text, options[own].Text) {
		return "", errSeveralChoices
	}
	if strings.HasPrefix(tidied, letter) && !endsLetter.MatchString(rest) {
		return "", errNoChoice // a word or a variable, as in "A car" or "B + 5"
	}
	offer := reason.ReplaceAllString(sentence(strings.Replace(rest, options[own].Text, "", 1)), "")
	for _, other := range capital.FindAllString(offer, -1) {
		other = strings.ToUpper(strings.TrimSuffix(other, ")"))
		if i := int(other[len(other)-1] - 'A'); i != own && i < len(options) {
			return "", errSeveralChoices
		}
	}
	return letter, nil
}

// labelOf splits a text that starts with one of the first n letters. A small letter needs brackets, or to stand alone.
func labelOf(text string, n int) (letter, rest string) {
	m := label.FindStringSubmatch(text)
	if m == nil {
		return "", ""
	}
	letter, rest = strings.ToUpper(m[1]+m[2]), m[3]
	if int(letter[0]-'A') >= n || m[2] != "" && m[2] != letter && rest != "" && rest[0] != ')' {
		return "", ""
	}
	return letter, rest
}

// withText returns the index of the only choice that a text is, or -1.
func withText(text string, options []Value) int {
	v := option(text)
	// Choices may differ only in their case or their unit, so the closest kind of match decides.
	for _, matches := range []func(Value) bool{
		func(o Value) bool { return o.Text == v.Text },
		func(o Value) bool { return strings.EqualFold(o.Text, v.Text) },
		func(o Value) bool { return o.Number != nil && v.Number != nil && o.Number.Cmp(v.Number) == 0 },
	} {
		if i := slices.IndexFunc(options, matches); v.Text != "" && i >= 0 && !slices.ContainsFunc(options[i+1:], matches) {
			return i
		}
	}
	return -1
}

// isPosition reports whether a text could be the index of one of n choices, counted from 0 or from 1.
func isPosition(text string, n int) bool {
	i, err := strconv.Atoi(text)
	return err == nil && 0 <= i && i <= n
}

func option(text string) Value {
	v, _ := parse(text)
	if v.Text = tidy(text); strings.HasPrefix(v.Text, "(") {
		v.Number = nil // (C) 12 names C, and not the choice that is 12
	}
	return v
}

func tidy(text string) string { return bare(emphasis.Replace(plain(bare(text)))) }

package taskrow

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/gymd-dev/gymd/internal/jsonx"
)

const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

type choiceList struct {
	texts   []string
	labels  []string // the data set's own, or nil
	written []string // the texts as the row has them, with any labels in front
}

// readChoices reads a list of texts or of {text, label}, an object of two such lists, or an object from
// letters to texts. Anything else is no list of choices, which is an error only in a column that was chosen.
func readChoices(c cell, chosen bool) (list choiceList, err error) {
	data := []byte(strings.TrimSpace(c.Text))
	add := func(to *[]string, data []byte) {
		v := FromJSON(data)
		if v.Kind == Null || v.Kind == Nested {
			err = fmt.Errorf("a choice must be text or a number, not %.40s", cmp.Or(v.Text, "null"))
		}
		*to = append(*to, v.Text)
	}
	switch kind := jsonx.Kind(data); {
	case kind != '[' && kind != '{':
	case c.Kind == Text && jsonx.Valid(data) != nil:
		err = fmt.Errorf(`%.40s is not JSON: write the choices as ["one", "two"]`, data)
	case kind == '[':
		_ = jsonx.Elements(data, func(choice []byte) { // its syntax is checked
			if jsonx.Kind(choice) == '{' && jsonx.Member(choice, "text") != nil {
				list.labels, choice = append(list.labels, jsonx.Text(jsonx.Member(choice, "label"))), jsonx.Member(choice, "text")
			}
			add(&list.written, choice)
		})
		if list.written == nil {
			return list, nil
		}
	case jsonx.Kind(jsonx.Member(data, "text")) == '[':
		_ = jsonx.Elements(jsonx.Member(data, "text"), func(text []byte) { add(&list.written, text) })
		if labels := jsonx.Member(data, "label"); jsonx.Kind(labels) == '[' {
			_ = jsonx.Elements(labels, func(label []byte) { add(&list.labels, label) })
		}
	default:
		for i := range letters {
			text := Value{Nested, string(data)}.at(letters[i : i+1])
			if text.Kind == Text || text.Kind == Literal {
				list.written, list.labels = append(list.written, text.Text), append(list.labels, letters[i:i+1])
			}
		}
	}
	switch n := len(list.written); {
	case err != nil:
	case n == 0 && !chosen:
		return choiceList{}, nil
	case n == 0:
		err = errors.New("it must be a list of choices")
	case n < 2 || n > len(letters):
		err = fmt.Errorf("there must be 2 to %d choices, not %d", len(letters), n)
	case list.labels != nil && len(list.labels) != n:
		err = fmt.Errorf("there are %d choices and %d labels", n, len(list.labels))
	}
	if err != nil {
		return choiceList{}, fmt.Errorf("%q: %w", c.name, err)
	}
	list.texts = withoutLetters(list.written)
	return list, nil
}

var leadingLetter = regexp.MustCompile(`(?s)^\s*(?:\(?([A-Za-z]) ?\)|([A-Za-z])[.:]\s)\s*(\S.*)$`)

// withoutLetters removes "A)", "(B)" or "C. " if every choice starts with its own letter. Some rows of AQuA have them twice.
func withoutLetters(texts []string) []string {
	var bare []string
	for i, text := range texts {
		m := leadingLetter.FindStringSubmatch(text)
		if m == nil || !strings.EqualFold(m[1]+m[2], letters[i:i+1]) {
			return texts
		}
		bare = append(bare, m[3])
	}
	return withoutLetters(bare)
}

// showChoices adds the choices to the question, unless it lists them already.
func (t *Task) showChoices() {
	if t.Choices == nil {
		return
	}
	question := &t.Prompt
	if t.Messages != nil {
		question = &lastUser(t.Messages).Content
	}
	var list strings.Builder
	for i, choice := range t.Choices {
		fmt.Fprintf(&list, "\n%c. %s", letters[i], choice)
	}
	if !strings.Contains(*question, list.String()) {
		*question = strings.TrimRight(*question, " \n") + "\n" + list.String()
	}
}

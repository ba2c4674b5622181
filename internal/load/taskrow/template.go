package taskrow

import (
	"errors"
	"regexp"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
)

const templateName = `([\pL_](?:[\pL\pN_. -]*[\pL\pN_])?)`

// braces matches {{{name}}}, {{text}} and {name}. Others, as in \boxed{} and \frac{1}{2}, are text.
var braces = regexp.MustCompile(`\{\{\{` + templateName + `\}\}\}|\{\{([^{}]*)\}\}|\{` + templateName + `\}`)

// A template has text before each of its columns, and after the last.
type template struct{ texts, columns []string }

func parseTemplate(source string) *template {
	t, text, at := &template{}, "", 0
	for _, m := range braces.FindAllStringSubmatchIndex(source, -1) {
		text, at = text+source[at:m[0]], m[1]
		switch {
		case m[2] >= 0:
			t.texts, t.columns, text = append(t.texts, text+"{"), append(t.columns, source[m[2]:m[3]]), "}"
		case m[4] >= 0:
			text += "{" + source[m[4]:m[5]] + "}"
		default:
			t.texts, t.columns, text = append(t.texts, text), append(t.columns, source[m[6]:m[7]]), ""
		}
	}
	t.texts = append(t.texts, text+source[at:])
	return t
}

// fill takes a cell for each column. A chat stands for its last user message, which the result replaces.
func (t *template) fill(cells []cell, wording Wording) (prompt string, chat []envcore.Message, err error) {
	var text strings.Builder
	blank := true
	for i, c := range cells {
		if c.isChat() {
			if chat != nil {
				return "", nil, errors.New(wording.template() + " may hold only one chat")
			}
			if _, chat, err = readPrompt(c); err != nil {
				return "", nil, err
			}
			c.Text = lastUser(chat).Content
		}
		blank = blank && c.blank()
		text.WriteString(t.texts[i])
		text.WriteString(c.Text)
	}
	text.WriteString(t.texts[len(cells)])
	if blank {
		return "", nil, errors.New("the prompt is empty")
	} else if chat != nil {
		lastUser(chat).Content = text.String()
	}
	return text.String(), chat, nil
}

package taskrow

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/gymd-dev/gymd/internal/jsonx"
)

// A Report says what became of the columns of the rows that were read.
type Report struct {
	// Used lists the columns that were read, as "answer=solution".
	Used []string

	// PassedOver lists those that had a field's name, but lost to a better one.
	PassedOver []string

	// UnreadText lists those that hold words, and that nothing read.
	UnreadText []string

	// UnreadChoices lists those that seem to hold choices, and that nothing read.
	UnreadChoices []string

	// UnreadMedia lists those that hold images or the like.
	UnreadMedia []string

	// Answered is true if a chat ends with the assistant's turn.
	Answered bool

	// AnswerFormat says how the answers to multiple choice were read, if there are any.
	AnswerFormat string
}

// Report tells of the rows so far.
func (r *Reader) Report() Report {
	r.report.AnswerFormat = r.formats.used.String()
	return r.report
}

// CheckChosen catches a misspelled column of an optional field, which no row would miss.
func (r *Reader) CheckChosen() error {
	for i, f := range r.fields {
		used := slices.ContainsFunc(r.report.Used, func(use string) bool { return strings.HasPrefix(use, f.name+"=") })
		if f.optional && f.chosen && f.columns != nil && !used && r.layout.sources[i] == nil {
			return r.noColumn(&f, r.layout.names)
		}
	}
	return nil
}

func addOnce(list *[]string, item string) {
	const most = 50 // rows of JSON may each bring new names
	if len(*list) < most && !slices.Contains(*list, item) {
		*list = append(*list, item)
	}
}

func (r *Report) use(f *field, cells []cell) {
	if s := cells[0].source; !s.used {
		s.used = true
		addOnce(&r.Used, fmt.Sprintf("%s=%s", f.name, s.name))
	}
	for _, duplicate := range cells[1:] {
		r.passOver(duplicate.source)
	}
}

func (r *Report) passOver(s *source) { addOnce(&r.PassedOver, s.name) }

func (r *Reader) noteUnread(row Row) {
	for i, name := range row.Names {
		if !r.layout.watched[i] || r.layout.takenBy[i] != nil {
			continue
		}
		switch v := row.Value(i); {
		case v.blank() || v.emptyNested():
			continue
		case HasName(mediaNames, name):
			addOnce(&r.report.UnreadMedia, name)
		case len(name) == 1 && strings.Contains("ABCDE", name): // a column for each choice
			addOnce(&r.report.UnreadChoices, name)
		case v.Kind == Text && !isWords(v.Text) && !strings.HasPrefix(v.Text, "["):
			continue
		case v.Kind != Literal && HasName(choiceListNames, name):
			addOnce(&r.report.UnreadChoices, name)
		case v.holdsWords() && name != verlExtraInfo:
			addOnce(&r.report.UnreadText, name)
		}
		r.layout.watched[i] = false
	}
}

// holdsWords also looks inside a list or an object, such as a question's passages.
func (v Value) holdsWords() (found bool) {
	if v.Kind != Nested {
		return v.Kind == Text && isWords(v.Text)
	}
	look := func(data []byte) { found = found || FromJSON(data).holdsWords() }
	if data := []byte(v.Text); data[0] == '[' {
		_ = jsonx.Elements(data, look) // its syntax is checked
	} else {
		_ = jsonx.Members(data, func(_, data []byte) { look(data) })
	}
	return found
}

// isWords tells prose, in a script with spaces or without, from an id or a label.
func isWords(text string) bool {
	text = strings.TrimSpace(text)
	return strings.ContainsFunc(text, func(c rune) bool { return c > unicode.MaxASCII || unicode.IsSpace(c) }) &&
		strings.ContainsFunc(text, unicode.IsLetter)
}

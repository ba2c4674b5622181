package taskrow

import (
	"log/slog"
	"slices"
	"strings"
	"unicode"

	"github.com/gymd-dev/gymd/internal/jsonx"
)

// A report says what became of the columns of the rows that were read.
type report struct {
	used       []string // as "answer=solution"
	passedOver []string // they had a field's name, but lost to a better one
	answered   bool     // a chat ends with the assistant's turn

	// Nothing read these, which seem to hold choices, words, or images and the like.
	unreadChoices, unreadText, unreadMedia []string
}

// Report tells log what became of the columns of the rows so far.
func (r *Reader) Report(log func(level slog.Level, message string, args ...any)) {
	if r.used != nil {
		log(slog.LevelInfo, "read the tasks' columns", "used", strings.Join(r.used, " "), "passed_over", strings.Join(r.passedOver, " "))
	}
	if r.formats.used != 0 {
		log(slog.LevelInfo, "read the answers to multiple choice", "format", r.formats.used.String())
	}
	if r.answered {
		log(slog.LevelWarn, "some prompts end with the assistant's turn, which may give the answer away")
	}
	warnOf := func(columns []string, message string) {
		if columns != nil {
			log(slog.LevelWarn, message, "columns", strings.Join(columns, ", "))
		}
	}
	showChoices := r.wording.Pick("--prompt-template can add them as text", "name their column in tasks.columns.choices")
	warnOf(r.unreadMedia, "prompts are only text, so the model won't see these columns")
	warnOf(r.unreadChoices, "the prompts don't show these choices, and no letter is graded; "+showChoices)
	warnOf(r.unreadText, "nothing reads these columns of text; if the model needs one, add it with "+r.wording.template())
}

// CheckChosen catches a misspelled column of an optional field, which no row would miss.
func (r *Reader) CheckChosen() error {
	for i, f := range r.fields {
		used := slices.ContainsFunc(r.used, func(use string) bool { return strings.HasPrefix(use, f.name+"=") })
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

func (r *Reader) noteUnread(row Row) {
	for i, name := range row.Names {
		if !r.layout.watched[i] || slices.ContainsFunc(r.layout.uses, func(u use) bool { return u.column == i }) {
			continue
		}
		switch v := row.Value(i); {
		case v.blank() || v.emptyNested():
			continue
		case HasName(mediaNames, name):
			addOnce(&r.unreadMedia, name)
		case len(name) == 1 && strings.Contains("ABCDE", name): // a column for each choice
			addOnce(&r.unreadChoices, name)
		case v.Kind == Text && !isWords(v.Text) && !strings.HasPrefix(v.Text, "["):
			continue
		case v.Kind != Literal && HasName(choiceListNames, name):
			addOnce(&r.unreadChoices, name)
		case v.holdsWords() && name != verlExtraInfo:
			addOnce(&r.unreadText, name)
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

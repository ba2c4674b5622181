package taskrow

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/internal/driver"
)

type role int

const (
	extraRole role = iota
	promptRole
	templateRole // one of the columns in the prompt's template
	choicesRole
	answerRole
	splitRole
)

// A field is something to take from each row.
type field struct {
	name     string
	role     role
	optional bool
	columns  [][]string // as from usualNames
	chosen   bool       // by the user, so columns is that one name, or none
}

func newField(name string, optional bool) field {
	f := field{name: name, optional: optional, columns: usualNames(name)}
	switch {
	case name == Prompt:
		f.role = promptRole
	case name == Answer:
		f.role = answerRole
	case name == Choices && optional:
		f.role, f.columns = choicesRole, [][]string{choiceListNames}
	}
	return f
}

// in returns the field with the column that the user chose for it.
func (f field) in(column string) field {
	f.columns, f.chosen = [][]string{{column}}, true
	if column == "" && f.optional {
		f.columns = nil
	}
	return f
}

// A source is a column that could hold a field, or a path into one.
type source struct {
	name   string // with the path
	column int
	path   string
	group  int  // the lowest that has a value wins
	used   bool // and so in the report
}

// sources returns those among names, best first. normalized holds the same names, normalized.
// A chosen name that is there letter for letter beats its other spellings.
func (f field) sources(names, normalized []string) (found []source) {
	if f.chosen && f.columns != nil {
		for i, name := range names {
			if name == f.columns[0][0] {
				found = append(found, source{name: name, column: i})
			}
		}
		if found != nil {
			return found
		}
	}
	for group, wanted := range f.columns {
		for _, want := range wanted {
			top, path, dotted := strings.Cut(want, ".")
			whole, top := normalize(want), normalize(top)
			for i, name := range names {
				if normalized[i] == whole {
					found = append(found, source{name: name, column: i, group: group})
				} else if dotted && normalized[i] == top {
					found = append(found, source{name: name + "." + path, column: i, path: path, group: group})
				}
			}
		}
	}
	return found
}

// A layout is where the fields are among some columns. It is kept while the rows' columns stay the same.
type layout struct {
	names         []string
	sources       [][]source // for each field
	choiceAnswers []source   // for the answer, in a row that has choices

	uses    []use  // in the present row
	watched []bool // for each column, whether later rows must still be searched for unread text in it
	cells   []cell
}

func (r *Reader) newLayout(names []string) layout {
	l := layout{names: slices.Clone(names), watched: slices.Repeat([]bool{true}, len(names))}
	normalized := make([]string, len(names))
	for i, name := range names {
		normalized[i] = normalize(name)
	}
	for _, f := range r.fields {
		l.sources = append(l.sources, f.sources(names, normalized))
		if f.role == answerRole && r.fields[0].role == choicesRole && l.sources[0] != nil {
			if !f.chosen {
				f.columns = choiceAnswerNames()
			}
			l.choiceAnswers = f.sources(names, normalized)
		}
	}
	return l
}

// find returns the row's values for a field, from the best group of columns that has any.
// They are good until the next call. There are none only if the field is optional.
func (r *Reader) find(row Row, index int, hasChoices bool) ([]cell, error) {
	f, sources, cells := &r.fields[index], r.layout.sources[index], r.layout.cells[:0]
	if f.role == answerRole && hasChoices {
		sources = r.layout.choiceAnswers
	}
	group := -1
	for i := range sources {
		s := &sources[i]
		if f.role == answerRole { // a worked solution beside the answer is no loss to the prompt
			r.layout.watched[s.column] = false
		}
		if group >= 0 && s.group > group {
			addOnce(&r.passedOver, s.name)
			continue
		}
		v := row.Value(s.column).at(s.path)
		switch v.Kind {
		case Null: // joined data sets have a null in each other's columns
			continue
		case Unreadable:
			return nil, fmt.Errorf("%q is %s", s.name, v.Text)
		}
		group = s.group
		keepsEmpty := f.role == templateRole || (driver.Reveal(r.spec).KeepEmpty && f.optional && f.role == extraRole)
		if empty := v.blank() || (f.optional && v.emptyNested()); !empty || keepsEmpty {
			cells = append(cells, cell{v, s})
		}
	}
	r.layout.cells = cells
	switch {
	case len(cells) > 0 || f.optional:
		return cells, nil
	case group >= 0:
		return nil, fmt.Errorf("the %s is empty", f.name)
	case sources == nil:
		return nil, r.noColumn(f, row.Names)
	case r.inline:
		return nil, r.noColumn(f, nil)
	case sources[0].path != "":
		return nil, fmt.Errorf("%q is missing or null", sources[0].name)
	}
	return nil, fmt.Errorf("%q is null", sources[0].name)
}

func (r *Reader) noColumn(f *field, names []string) error {
	wanted := strings.Join(slices.Concat(f.columns...), " or ")
	names = names[:min(len(names), 20)]
	switch {
	case r.inline:
		return fmt.Errorf("needs %s", wanted)
	case f.role == templateRole:
		return fmt.Errorf("%s has {%s}, but the columns are %.60q: write {{%[2]s}} if the braces are part of the text", r.wording.template(), wanted, names)
	}
	return fmt.Errorf("no %s: found %.60q but not %s; name its column with %s", f.name, names, wanted, r.wording.column(*f))
}

// agree checks that a field's columns say the same, and puts the one to read first.
// A chat agrees with text that it holds, as when a data set's prompt was made from its question.
func (r *Reader) agree(f *field, cells []cell) error {
	for i := 1; i < len(cells); i++ {
		if f.role == promptRole && chatHolds(cells[i], cells[0]) {
			cells[0], cells[i] = cells[i], cells[0]
		} else if strings.TrimSpace(cells[0].Text) != strings.TrimSpace(cells[i].Text) && (f.role != promptRole || !chatHolds(cells[0], cells[i])) {
			return r.conflict(f, cells[0], cells[i])
		}
	}
	return nil
}

func (r *Reader) conflict(f *field, a, b cell) error {
	return r.advise(fmt.Sprintf("%q and %q could each be the %s, and they differ", a.name, b.name, f.name), "choose with "+r.wording.column(*f), "send one")
}

// A use is a field's reading of a cell.
type use struct {
	cell
	by *field
}

// clashes reports whether two required fields read the same place, or the answer is a part of the earlier prompt.
func (u use) clashes(later use) bool {
	if u.column != later.column || u.by.optional || later.by.optional || u.by.name == later.by.name {
		return false
	}
	outer, inner := normalize(u.path), normalize(later.path)
	if outer == inner {
		return u.Text == later.Text // or else they are two members whose names differ only in spelling
	}
	return u.by.name == Prompt && later.by.role == answerRole && (outer == "" || strings.HasPrefix(inner, outer+"."))
}

// take marks the columns as read. It refuses those that clash, or the prompt could give the answer away.
func (r *Reader) take(f *field, cells []cell) error {
	for _, c := range cells {
		this := use{c, f}
		if i := slices.IndexFunc(r.layout.uses, func(u use) bool { return u.clashes(this) }); i >= 0 {
			other := r.layout.uses[i]
			err := fmt.Errorf("the column %q would be both the %s and the %s", other.name, other.by.name, f.name)
			if other.by.role == templateRole {
				err = fmt.Errorf("%w: in %s, write {{%s}} if the braces are part of the text", err, r.wording.template(), other.name)
			}
			return err
		}
		if r.layout.uses = append(r.layout.uses, this); c.path != "" {
			r.layout.watched[c.column] = false
		}
	}
	if s := cells[0].source; !s.used {
		s.used = true
		addOnce(&r.used, f.name+"="+s.name)
	}
	for _, duplicate := range cells[1:] {
		addOnce(&r.passedOver, duplicate.name)
	}
	return nil
}

// A Column is where a table has a required field.
type Column struct {
	Field string
	Index int
}

// Locate returns the best column of each required field that has one among a header's names.
// The error is for the first that has none.
func (r *Reader) Locate(names []string) (found []Column, err error) {
	l := r.newLayout(names)
	for i, sources := range l.sources {
		f := &r.fields[i]
		if f.role == answerRole && sources == nil {
			sources = l.choiceAnswers
		}
		switch {
		case f.optional:
		case sources != nil:
			found = append(found, Column{f.name, sources[0].column})
		case err == nil:
			err = r.noColumn(f, names)
		}
	}
	return found, err
}

package taskfile

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/columns"
)

type role int

const (
	furtherRole role = iota
	promptRole
	answerRole
	splitRole
)

// A field is something that each row must have.
type field struct {
	name    string
	role    role
	columns []string // the names that its column may have
	chosen  bool     // by the user, so columns is that one name
}

func wantedFields(spec *envcore.TaskSpec, opts Options) ([]field, error) {
	names := append([]string{columns.Prompt}, spec.Fields...)
	if spec.Fields == nil {
		names = append(names, columns.Answer)
	}
	for _, name := range slices.Sorted(maps.Keys(opts.Columns)) {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("a column is given for %q, but this environment's tasks have only %s", name, strings.Join(names, ", "))
		}
	}
	roles := map[string]role{columns.Prompt: promptRole, columns.Answer: answerRole}
	var fields []field
	for _, name := range names {
		f := field{name: name, role: roles[name], columns: columns.Names(name)}
		if column, ok := opts.Columns[name]; ok {
			f.columns, f.chosen = []string{column}, true
		}
		fields = append(fields, f)
	}
	if opts.SplitColumn != "" {
		fields = append(fields, field{name: "split", role: splitRole, columns: []string{opts.SplitColumn}, chosen: true})
	}
	return fields, nil
}

// plain makes "Entry Point", "entryPoint" and "entry_point" one name.
func plain(name string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsSpace(c) || unicode.Is(unicode.Cf, c) || c == '_' || c == '-' {
			return -1
		}
		return unicode.ToLower(c)
	}, name)
}

// candidates returns the indexes of the names that could be the field's.
// A chosen name that is there letter for letter beats its other spellings.
func (f field) candidates(names []string) []int {
	var exact, alike []int
	for i, name := range names {
		if f.chosen && name == f.columns[0] {
			exact = append(exact, i)
		}
		name = plain(name)
		if slices.ContainsFunc(f.columns, func(column string) bool { return plain(column) == name }) {
			alike = append(alike, i)
		}
	}
	if exact != nil {
		return exact
	}
	return alike
}

func (f field) flag() string {
	if f.role == furtherRole {
		return "--column " + f.name + "=NAME"
	}
	return "--" + f.name + "-column"
}

// locate returns the index among names of each field's column.
func locate(fields []field, names []string) ([]int, error) {
	var indexes []int
	for _, f := range fields {
		found := f.candidates(names)
		switch {
		case len(found) == 0:
			return nil, fmt.Errorf("no %s: found %.60q but not %s; name its column with %s",
				f.name, names[:min(len(names), 20)], strings.Join(f.columns, " or "), f.flag())
		case len(found) > 1 && names[found[0]] == names[found[1]]:
			return nil, fmt.Errorf("two columns are named %q: rename one", names[found[0]])
		case len(found) > 1:
			return nil, fmt.Errorf("%q and %q could each be the %s: choose with %s", names[found[0]], names[found[1]], f.name, f.flag())
		}
		if other := slices.Index(indexes, found[0]); other >= 0 {
			return nil, fmt.Errorf("the column %q would be both the %s and the %s", names[found[0]], fields[other].name, f.name)
		}
		indexes = append(indexes, found[0])
	}
	return indexes, nil
}

// Package taskrow turns a data set's row into a task, by one rule for files and for resets.
//
// Errors name the flags of package taskfile that would help, unless the row came with a reset.
package taskrow

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/internal/load/columns"
)

// A Rule says what to take from each row.
type Rule struct {
	// Fields and Optional are as in envcore.TaskSpec.
	Fields, Optional []string

	// Columns gives the column of a field, in place of its usual names. An optional field is not read if that is "".
	Columns map[string]string

	// Template, such as "{Body} {Question}", makes the prompt from several columns.
	Template string

	SplitColumn string

	// AnswerFormat is one of [AnswerFormats], or empty if the rows are to show it.
	AnswerFormat string
}

// A Task is an envcore.Task, which can't be imported here, with its split.
type Task struct {
	Prompt, Answer string
	Messages       []Message
	Choices        []string
	Fields         map[string]string
	Split          string

	answer *choiceAnswer // until it is settled
}

// A Reader reads the rows of one file.
type Reader struct {
	inline   bool
	fields   []field
	template *template
	formats  formatEvidence

	layout layout
	report Report
}

// NewReader refuses a rule that no row could meet.
func NewReader(rule Rule) (*Reader, error) {
	r := &Reader{}
	required := append([]string{columns.Prompt}, rule.Fields...)
	if rule.Fields == nil {
		required = append(required, columns.Answer)
	}
	names := slices.Concat(required, rule.Optional)
	for _, name := range slices.Sorted(maps.Keys(rule.Columns)) {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("a column is given for %q, but this environment's tasks have only %s", name, strings.Join(names, ", "))
		}
	}
	var err error
	if r.formats, err = newFormatEvidence(rule.AnswerFormat); err != nil {
		return nil, err
	}
	if rule.Template != "" {
		if _, ok := rule.Columns[columns.Prompt]; ok {
			return nil, errors.New("give --prompt-template or --prompt-column, not both")
		}
		if r.template, err = parseTemplate(rule.Template); err != nil {
			return nil, err
		}
		for _, column := range r.template.columns {
			r.fields = append(r.fields, field{name: columns.Prompt, role: templateRole}.in(column))
		}
	}
	for i, name := range names {
		f := newField(name, i >= len(required))
		if column, ok := rule.Columns[name]; ok {
			f = f.in(column)
		}
		if f.role == choicesRole { // first, as they decide where the answer is
			r.fields = slices.Insert(r.fields, 0, f)
		} else if f.role != promptRole || r.template == nil {
			r.fields = append(r.fields, f)
		}
	}
	if rule.SplitColumn != "" {
		r.fields = append(r.fields, field{name: "split", role: splitRole}.in(rule.SplitColumn))
	}
	return r, nil
}

// Read returns the row's task. Once all rows are read, [Reader.Settle] completes it.
func (r *Reader) Read(row Row) (task Task, err error) {
	r.arrange(row.Names)
	var choices choiceList
	var parts []cell
	for i := range r.fields {
		f := &r.fields[i]
		cells, err := r.find(row, i, task.Choices != nil)
		if err != nil {
			return Task{}, err
		} else if len(cells) == 0 {
			continue
		}
		if f.role == answerRole && task.Choices != nil {
			task.answer, err = r.readChoiceAnswer(choices, cells)
		} else if err = r.agree(f, cells); err == nil {
			switch c := cells[0]; f.role {
			case promptRole:
				task.Prompt, task.Messages, err = readPrompt(c)
			case templateRole:
				parts = append(parts, c)
			case choicesRole:
				if choices, err = readChoices(c, f.chosen); err != nil {
					err = r.adviseNoChoices(err.Error())
				} else if choices.texts == nil {
					continue
				}
				task.Choices = choices.texts
			case answerRole:
				task.Answer, err = c.scalar()
			case splitRole:
				task.Split, err = c.scalar()
				task.Split = strings.TrimSpace(task.Split)
			default:
				if task.Fields == nil {
					task.Fields = map[string]string{}
				}
				task.Fields[f.name] = c.Text
			}
		}
		if err == nil {
			err = r.take(f, cells)
		}
		if err != nil {
			return Task{}, err
		}
	}
	if r.template != nil {
		if task.Prompt, task.Messages, err = r.template.fill(parts); err != nil {
			return Task{}, err
		}
	}
	task.showChoices()
	if task.Messages != nil {
		task.Prompt = chatText(task.Messages)
		if task.Messages[len(task.Messages)-1].Role == "assistant" {
			r.report.Answered = true
		}
	}
	r.formats.add(task.answer)
	r.noteUnread(row)
	return task, nil
}

// adviseNoChoices is for a column that may only share its name with a list of choices.
func (r *Reader) adviseNoChoices(cause string) error {
	return r.advise(cause, `if they are no choices, pass over them with --column choices=""`, "leave them out if they are no choices")
}

// advise adds advice about flags to an error, unless the row came with a reset.
func (r *Reader) advise(cause, flags, inline string) error {
	if r.inline {
		return errors.New(cause + ": " + inline)
	}
	return errors.New(cause + ": " + flags)
}

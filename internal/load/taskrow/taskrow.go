// Package taskrow turns a data set's row into a task, by one rule for files and for resets.
//
// Errors name the setting that would help, in the rule's [Wording].
package taskrow

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
)

// A Rule says what to take from each row.
type Rule struct {
	// Columns gives the column of a field, in place of its usual names. An optional field is not read if that is "".
	Columns map[string]string

	// Template, such as "{Body} {Question}", makes the prompt from several columns.
	Template string

	SplitColumn string

	// AnswerFormat is one of [AnswerFormats], or empty if the rows are to show it.
	AnswerFormat string

	// Wording says whether errors and warnings name these settings as flags or as keys of an environment file.
	Wording Wording
}

// A Task is a row that has been read, with its split.
type Task struct {
	envcore.Task
	Split string

	answer *choiceAnswer // until [Reader.ResolveAnswer] makes it a letter
}

// A Reader reads the rows of one file.
type Reader struct {
	spec     *envcore.TaskSpec
	wording  Wording
	inline   bool // the row came with a reset
	fields   []field
	template *template
	formats  formatEvidence

	layout layout
	report
}

// NewReader refuses a rule that no row could meet.
func NewReader(spec *envcore.TaskSpec, rule Rule) (*Reader, error) {
	r := &Reader{spec: spec, wording: rule.Wording}
	required := append([]string{Prompt}, spec.Fields...)
	if spec.Fields == nil {
		required = append(required, Answer)
	}
	names := slices.Concat(required, spec.Optional)
	for _, name := range slices.Sorted(maps.Keys(rule.Columns)) {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("a column is given for %q, but this environment's tasks have only %s", name, strings.Join(names, ", "))
		}
	}
	if rule.AnswerFormat != "" && !slices.Contains(AnswerFormats, rule.AnswerFormat) {
		return nil, fmt.Errorf("%s must be %s, not %.40q", r.wording.answerFormat(), allFormats, rule.AnswerFormat)
	}
	r.formats = newFormatEvidence(rule.AnswerFormat)
	if rule.Template != "" {
		if _, ok := rule.Columns[Prompt]; ok {
			return nil, fmt.Errorf("give %s or %s, not both", r.wording.template(), r.wording.column(newField(Prompt, false)))
		}
		if r.template = parseTemplate(rule.Template); r.template.columns == nil {
			return nil, fmt.Errorf("%s names no column, so every task would have the same prompt: write one in braces, as in {question}", r.wording.template())
		}
		for _, column := range r.template.columns {
			r.fields = append(r.fields, field{name: Prompt, role: templateRole}.in(column))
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

// Read returns the row's task. Once all rows are read, [Reader.ResolveAnswer] and [Reader.Prepare] complete it.
func (r *Reader) Read(row Row) (task Task, err error) {
	if r.layout.sources == nil || !slices.Equal(row.Names, r.layout.names) {
		r.layout = r.newLayout(row.Names)
	}
	r.layout.uses = r.layout.uses[:0]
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
		if task.Prompt, task.Messages, err = r.template.fill(parts, r.wording); err != nil {
			return Task{}, err
		}
	}
	task.showChoices()
	if task.Messages != nil {
		task.Prompt = chatText(task.Messages)
		r.answered = r.answered || task.Messages[len(task.Messages)-1].Role == "assistant"
	}
	r.formats.add(task.answer)
	r.noteUnread(row)
	return task, nil
}

// Prepare returns the task as the environment's own Prepare leaves it, if that and its Check accept it.
func (r *Reader) Prepare(task envcore.Task) (envcore.Task, error) {
	if r.spec.Prepare != nil {
		prepared := task // so that only this path allocates one
		if err := r.spec.Prepare(&prepared); err != nil {
			return task, err
		}
		task = prepared
	}
	if r.spec.Check != nil {
		return task, r.spec.Check(task)
	}
	return task, nil
}

// adviseNoChoices is for a column that may only share its name with a list of choices.
func (r *Reader) adviseNoChoices(cause string) error {
	remedy := r.wording.Pick(`pass over them with --column choices=""`, "rename their column")
	return r.advise(cause, "if they are no choices, "+remedy, "leave them out if they are no choices")
}

// advise makes an error of a cause, and the advice for a file or for an inline task.
func (r *Reader) advise(cause, file, inline string) error {
	if r.inline {
		return errors.New(cause + ": " + inline)
	}
	return errors.New(cause + ": " + file)
}

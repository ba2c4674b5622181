package taskfile

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/load/taskrow"
)

// A reader turns one file into tasks.
type reader struct {
	Options
	file File
	rule *taskrow.Reader
	into *collection

	rows          int
	firstFreeForm position // of the first task that has no choices
	waiting       []parsedRow
	answers       answerSum
}

// A parsedRow is a task, or the reason why its row is bad. One with choices waits for the end of the file,
// since only all rows together show the format of its answer. The rows after it wait too, to stay in order.
type parsedRow struct {
	taskrow.Task
	place position
	err   error
}

// read adds the rows of one file.
func (c *collection) read(spec *envcore.TaskSpec, opts Options, file File, data []byte) (err error) {
	if file.Split != "" {
		opts.SplitColumn = ""
	}
	r := &reader{Options: opts, file: file, into: c}
	if r.rule, err = taskrow.NewReader(spec, opts.Rule); err != nil {
		return err
	}
	switch data, err = gunzip(data); {
	case err != nil:
		err = fmt.Errorf("%s: the gzip data is damaged or cut short: %w", file.Path, err)
	case isParquet(data):
		err = r.readParquet(data)
	default:
		err = r.readText(data)
	}
	if err != nil {
		return err
	}
	return r.finish()
}

func (r *reader) readText(data []byte) error {
	text, err := r.decode(data)
	switch {
	case err != nil || len(bytes.TrimSpace(text)) == 0:
		return err
	case looksLikeJSON(text):
		return r.readJSON(text)
	}
	return r.readTable(text)
}

// add takes a row, or the reason why it couldn't be read.
func (r *reader) add(place position, row taskrow.Row, err error) {
	d := parsedRow{place: place, err: err}
	d.place.Path = r.file.Path
	if r.rows++; r.rows == 1 {
		r.warnOfSplitColumn(row.Names)
	}
	if err == nil {
		d.Task, d.err = r.rule.Read(row)
	}
	if d.err == nil && d.Choices == nil && r.firstFreeForm.Path == "" {
		r.firstFreeForm = d.place
	}
	if d.Choices != nil || r.waiting != nil {
		r.waiting = append(r.waiting, d)
	} else {
		r.keep(&d)
	}
}

func (r *reader) finish() error {
	if r.rows == 0 {
		return fmt.Errorf("%s: the file has no tasks", r.file.Path)
	}
	for i := range r.waiting {
		d := &r.waiting[i]
		if err := r.rule.ResolveAnswer(&d.Task); err != nil {
			return fmt.Errorf("%s: %w", d.place, err)
		}
		r.keep(d)
	}
	if err := r.rule.CheckChosen(); err != nil {
		return fmt.Errorf("%s: %w", r.file.Path, err)
	}
	if r.waiting != nil && r.firstFreeForm.Path != "" {
		r.Logger.Warn("some rows have choices and some have none, so their answers are taken as they are", "first", r.firstFreeForm.String())
	}
	if last := r.answers.last; r.answers.isTotal {
		r.Logger.Warn("the last row is read as a task, but its answer is the sum of those above: delete it if it is a total", "at", last.place.String(), "prompt", last.Prompt)
	}
	r.rule.Report(r.logOnce)
	return nil
}

// logOnce spares the log a repeat for each shard.
func (r *reader) logOnce(level slog.Level, message string, args ...any) {
	if key := fmt.Sprint(message, args); !r.into.logged[key] {
		r.into.logged[key] = true
		r.Logger.Log(context.Background(), level, message, append([]any{"file", r.file.Path}, args...)...)
	}
}

// keep adds the row to the tasks, or counts it as bad.
func (r *reader) keep(d *parsedRow) {
	const mostListed = 5
	r.into.rows++
	task, err := d.Task.Task, d.err
	if err == nil {
		task, err = r.rule.Prepare(task)
	}
	if err == nil {
		err = r.into.add(cmp.Or(d.Split, r.file.Split, defaultSplit), task)
	}
	if err == nil {
		r.answers.add(*d)
		return
	}
	if r.into.bad++; r.into.bad <= mostListed {
		r.into.firstBad = append(r.into.firstBad, fmt.Errorf("%s: %w", d.place, err))
	}
	if r.SkipBad {
		r.Logger.Warn("skipped a bad row", "at", d.place.String(), "cause", err)
	}
}

// warnOfSplitColumn warns before a file's test rows are trained on.
func (r *reader) warnOfSplitColumn(names []string) {
	i := slices.IndexFunc(names, func(name string) bool { return taskrow.HasName([]string{"split"}, name) })
	if i >= 0 && r.file.Split == "" && r.SplitColumn == "" {
		r.Logger.Warn("every row goes to the split train; "+r.Wording.SplitColumn()+" would divide them", "file", r.file.Path, "column", names[i])
	}
}

func (r *reader) errorAt(line int, cause error) error {
	return fmt.Errorf("%s:%d: %w", r.file.Path, line, cause)
}

// lineAt counts from the start, so it is for errors and not for each row.
func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }

package taskfile

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/load/taskrow"
)

// Flags are the task flags of every command that opens an environment.
type Flags struct {
	files          []string
	prompt, answer string
	reading        Options
}

// Register adds them to a command's flags.
func (o *Flags) Register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&o.files, "tasks", nil, "`[SPLIT=]FILE` of tasks, or a folder or a glob of them: Parquet, JSONL, JSON, CSV or TSV, gzipped or not; may be repeated (default split: train)")
	flags.StringVar(&o.prompt, "prompt-column", "", "`name` of the tasks' prompt (default: question, prompt, problem or text)")
	flags.StringVar(&o.answer, "answer-column", "", "`name` of the tasks' answer (default: answer, target, reward_model.ground_truth or solution)")
	flags.StringVar(&o.reading.Template, "prompt-template", "", "`text` of the tasks' prompt, with columns in braces, such as '{Body} {Question}'")
	flags.StringVar(&o.reading.AnswerFormat, "answer-format", "", "`format` of the answers to multiple choice, if the rows don't show it: letter, text, index0 or index1")
	flags.BoolVar(&o.reading.SkipBad, "skip-bad-tasks", false, "load the other tasks if some rows are bad, and report each of those")
	flags.StringToStringVar(&o.reading.Columns, "column", nil, "`FIELD=NAME` of another field of the tasks, such as test=checks; may be repeated")
	flags.Lookup("column").DefValue = "" // or the help shows []
	flags.StringVar(&o.reading.SplitColumn, "split-column", "", "`name` of a column that gives each task's split")
	flags.StringVar(&o.reading.Encoding, "tasks-encoding", "", "`encoding` of task files that are not Unicode, such as windows-1252")
}

// Given reports whether there are files to load.
func (o *Flags) Given() bool { return len(o.files) > 0 }

// Apply returns kinds with the files' tasks given to the one that takes tasks.
func (o *Flags) Apply(kinds []*envcore.Kind, log *slog.Logger) ([]*envcore.Kind, error) {
	reading := o.reading
	reading.Logger, reading.Columns = log, map[string]string{}
	maps.Copy(reading.Columns, o.reading.Columns)
	for field, column := range map[string]string{taskrow.Prompt: o.prompt, taskrow.Answer: o.answer} {
		if column != "" {
			reading.Columns[field] = column
		}
	}
	if !o.Given() {
		if len(reading.Columns) > 0 || reading.SkipBad || reading.SplitColumn+reading.Encoding+reading.Template+reading.AnswerFormat != "" {
			return nil, errors.New("the flags for columns, --prompt-template, --answer-format, --skip-bad-tasks and --tasks-encoding need --tasks")
		}
		return kinds, nil
	}
	i, err := taskTaker(kinds)
	if err != nil {
		return nil, err
	}
	var files []File
	for _, arg := range o.files {
		file := ParseFile(arg)
		if file.Path == "" {
			return nil, fmt.Errorf("--tasks %q names no file", arg)
		}
		files = append(files, file)
	}
	splits, err := Load(kinds[i].Spec().Tasks, reading, files...)
	if err != nil {
		return nil, fmt.Errorf("--tasks: %w", err)
	}
	kinds = slices.Clone(kinds)
	if kinds[i], err = kinds[i].WithSplits(splits...); err != nil {
		return nil, fmt.Errorf("--tasks: %w", err)
	}
	for _, split := range splits {
		log.Info("loaded tasks", "env", kinds[i].Name(), "split", split.Name, "tasks", split.Len)
	}
	return kinds, nil
}

// taskTaker returns the index of the only kind that takes tasks.
func taskTaker(kinds []*envcore.Kind) (index int, err error) {
	var all, takers []string
	for i, kind := range kinds {
		if all = append(all, kind.Name()); kind.Spec().Tasks != nil {
			index, takers = i, append(takers, kind.Name())
		}
	}
	switch len(takers) {
	case 0:
		return 0, fmt.Errorf("--tasks: no served environment takes tasks (serving %s)", strings.Join(all, ", "))
	case 1:
		return index, nil
	}
	return 0, fmt.Errorf("--tasks could be for %s: serve only one of them", strings.Join(takers, " or "))
}

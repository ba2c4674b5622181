package taskfile

import (
	"context"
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
	// Unguarded says that the command listens for trainers and asks for no token, so a policy must not get the host's network.
	Unguarded bool

	folders        *folderKind // nil if the command has no such environment
	files          []string
	prompt, answer string
	reading        Options
}

// Register adds them to a command's flags, with those of the one of kinds that has a [FolderDriver].
func (o *Flags) Register(flags *pflag.FlagSet, kinds ...*envcore.Kind) {
	flags.StringArrayVar(&o.files, "tasks", nil, "`[SPLIT=]FILE` of tasks, or a folder or a glob of them: Parquet, JSONL, JSON, CSV or TSV, gzipped or not, or for terminal a folder of Harbor's tasks; may be repeated (default split: train)")
	flags.StringVar(&o.prompt, "prompt-column", "", "`name` of the tasks' prompt (default: question, prompt, problem or text)")
	flags.StringVar(&o.answer, "answer-column", "", "`name` of the tasks' answer (default: answer, target, reward_model.ground_truth or solution)")
	flags.StringVar(&o.reading.Template, "prompt-template", "", "`text` of the tasks' prompt, with columns in braces, such as '{Body} {Question}'")
	flags.StringVar(&o.reading.AnswerFormat, "answer-format", "", "`format` of the answers to multiple choice, if the rows don't show it: letter, text, index0 or index1")
	flags.BoolVar(&o.reading.SkipBad, "skip-bad-tasks", false, "load the other tasks if some are bad, and report each of those")
	flags.StringToStringVar(&o.reading.Columns, "column", nil, "`FIELD=NAME` of another field of the tasks, such as test=checks; may be repeated")
	flags.Lookup("column").DefValue = "" // or the help shows []
	flags.StringVar(&o.reading.SplitColumn, "split-column", "", "`name` of a column that gives each task's split")
	flags.StringVar(&o.reading.Encoding, "tasks-encoding", "", "`encoding` of task files that are not Unicode, such as windows-1252")
	o.registerFolderKind(flags, kinds)
}

// Given reports whether there are files to load.
func (o *Flags) Given() bool { return len(o.files) > 0 }

// Apply returns kinds with the files' tasks given to the one that takes tasks.
// One with a [FolderDriver] gets its flags even if there are no files.
func (o *Flags) Apply(ctx context.Context, kinds []*envcore.Kind, log *slog.Logger) ([]*envcore.Kind, error) {
	reading := o.readingOptions(log)
	if !o.Given() && (reading.describesRows() || reading.SkipBad) {
		return nil, errors.New("the flags for columns, --prompt-template, --answer-format, --skip-bad-tasks and --tasks-encoding need --tasks")
	}
	ofFolders, err := o.folders.indexIn(kinds)
	if err != nil {
		return nil, err
	}
	i := ofFolders
	if o.Given() {
		if i, err = taskTaker(kinds); err != nil {
			return nil, err
		}
	} else if i < 0 {
		return kinds, nil
	}
	var files []File
	for _, arg := range o.files {
		file := ParseFile(arg)
		if file.Path == "" {
			return nil, fmt.Errorf("--tasks %q names no file", arg)
		}
		files = append(files, file)
	}
	kinds = slices.Clone(kinds)
	if i == ofFolders {
		kinds[i], err = o.loadFolders(ctx, files, reading)
	} else {
		kinds[i], err = loadRows(kinds[i], files, reading)
	}
	if err != nil {
		return nil, err
	}
	if o.Given() {
		for _, split := range kinds[i].Spec().Tasks.Splits {
			log.Info("loaded tasks", "env", kinds[i].Name(), "split", split.Name, "tasks", split.Len)
		}
	}
	return kinds, nil
}

func (o *Flags) readingOptions(log *slog.Logger) Options {
	reading := o.reading
	reading.Logger, reading.Columns = log, map[string]string{}
	maps.Copy(reading.Columns, o.reading.Columns)
	for field, column := range map[string]string{taskrow.Prompt: o.prompt, taskrow.Answer: o.answer} {
		if column != "" {
			reading.Columns[field] = column
		}
	}
	return reading
}

// describesRows reports whether an option is set that only a file of rows has a use for.
func (o Options) describesRows() bool {
	return len(o.Columns) > 0 || o.SplitColumn+o.Encoding+o.Template+o.AnswerFormat != ""
}

func loadRows(kind *envcore.Kind, files []File, reading Options) (*envcore.Kind, error) {
	splits, err := Load(kind.Spec().Tasks, reading, files...)
	if err == nil {
		kind, err = kind.WithSplits(splits...)
	}
	if err != nil {
		return nil, fmt.Errorf("--tasks: %w", err)
	}
	return kind, nil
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

// Package taskfile reads tasks from JSONL, a JSON array, CSV or TSV, gzipped or not.
//
// Content decides the format, never the name. A row that can't become a task is an
// error with its file and line. Errors name the [Flags] that would help.
package taskfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
)

const defaultSplit = "train"

// splitName is envcore's rule, checked here too so that the error has a line.
var splitName = regexp.MustCompile(`^[\w-]{1,64}$`)

// A File is one source of tasks.
type File struct {
	Path string

	// Split takes all its rows. If it is empty, Options.SplitColumn decides, or else it is "train".
	Split string
}

// ParseFile reads "[SPLIT=]PATH". A path such as data/lang=en/a.csv stays whole.
func ParseFile(arg string) File {
	if split, path, ok := strings.Cut(arg, "="); ok && splitName.MatchString(split) {
		return File{Path: path, Split: split}
	}
	return File{Path: arg}
}

// Options apply to every file.
type Options struct {
	// Columns gives the column of a field, where it has none of the usual names.
	Columns map[string]string

	SplitColumn string

	// Encoding, such as windows-1252, is that of a file that is not Unicode.
	Encoding string

	// Logger is told what was skipped, such as a title. It is required.
	Logger *slog.Logger
}

// Load returns the tasks of the files, in order. Files of one split are joined.
// The split "train" comes first, so that it is the default wherever its rows are.
func Load(spec *envcore.TaskSpec, opts Options, files ...File) ([]envcore.Split, error) {
	all := collection{tasks: map[string][]envcore.Task{}}
	for _, file := range files {
		r, err := newReader(spec, opts, file, &all)
		if err != nil {
			return nil, err
		}
		data, err := os.ReadFile(file.Path)
		if err != nil {
			return nil, err
		}
		if err := r.read(data); err != nil {
			return nil, err
		}
	}
	return all.splits(), nil
}

type collection struct {
	names []string
	tasks map[string][]envcore.Task
}

func (c *collection) add(split string, task envcore.Task) error {
	if c.tasks[split] == nil {
		if !splitName.MatchString(split) {
			return fmt.Errorf("split %.80q: a name must be 1 to 64 letters, digits, _ or -", split)
		}
		c.names = append(c.names, split)
	}
	c.tasks[split] = append(c.tasks[split], task)
	return nil
}

func (c *collection) splits() (splits []envcore.Split) {
	for _, name := range c.names {
		at := len(splits)
		if name == defaultSplit {
			at = 0
		}
		splits = slices.Insert(splits, at, envcore.SplitOf(name, c.tasks[name]))
	}
	return splits
}

// A reader turns one file into tasks.
type reader struct {
	Options
	file   File
	check  func(envcore.Task) error
	fields []field
	into   *collection
	rows   int
}

func newReader(spec *envcore.TaskSpec, opts Options, file File, into *collection) (*reader, error) {
	if file.Split != "" {
		opts.SplitColumn = ""
	}
	fields, err := wantedFields(spec, opts)
	return &reader{Options: opts, file: file, check: spec.Check, fields: fields, into: into}, err
}

func (r *reader) read(data []byte) error {
	text, err := r.decode(data)
	switch {
	case err != nil:
		return err
	case len(bytes.TrimSpace(text)) == 0:
	case looksLikeJSON(text):
		err = r.readJSON(text)
	default:
		err = r.readTable(text)
	}
	if err == nil && r.rows == 0 {
		return fmt.Errorf("%s: the file has no tasks", r.file.Path)
	}
	return err
}

// add makes a task of one value for each of r.fields.
func (r *reader) add(values []string) error {
	var task envcore.Task
	split := cmp.Or(r.file.Split, defaultSplit)
	for i, f := range r.fields {
		switch value := values[i]; {
		case strings.TrimSpace(value) == "":
			return errors.New("the " + f.name + " is empty")
		case f.role == promptRole:
			task.Prompt = value
		case f.role == answerRole:
			task.Answer = value
		case f.role == splitRole:
			split = strings.TrimSpace(value)
		case task.Fields == nil:
			task.Fields = map[string]string{f.name: value}
		default:
			task.Fields[f.name] = value
		}
	}
	if r.check != nil {
		if err := r.check(task); err != nil {
			return err
		}
	}
	if err := r.into.add(split, task); err != nil {
		return err
	}
	r.rows++
	return nil
}

// warnOfSplitColumn speaks up before a file's test rows are trained on.
func (r *reader) warnOfSplitColumn(names []string) {
	i := slices.IndexFunc(names, func(name string) bool { return plain(name) == "split" })
	if i >= 0 && r.file.Split == "" && r.SplitColumn == "" {
		r.Logger.Warn("every row goes to the split train; --split-column would divide them", "file", r.file.Path, "column", names[i])
	}
}

func (r *reader) errorAt(line int, cause error) error {
	return fmt.Errorf("%s:%d: %w", r.file.Path, line, cause)
}

// lineAt counts from the start, so it is for errors and not for each row.
func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }

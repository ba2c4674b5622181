package taskfile

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/load/taskrow"
)

const defaultSplit = "train"

// splitName is envcore's rule, checked here too so that the error has a line.
var splitName = regexp.MustCompile(`^[\w-]{1,64}$`)

// A File is one source of tasks: a file, a folder or a glob.
type File struct {
	Path string

	// Split takes all its rows. If it is empty, Options.SplitColumn decides, or else
	// the names of a folder's or a glob's files, or else it is "train".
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
	taskrow.Rule

	// SkipBad logs and leaves out a row that can't become a task.
	SkipBad bool

	// Encoding, such as windows-1252, is that of a file that is not Unicode.
	Encoding string

	// Logger is told what was skipped, such as a title. It is required.
	Logger *slog.Logger
}

func (o Options) encodingSetting() string {
	return o.Wording.Pick("--tasks-encoding", "tasks.encoding")
}
func (o Options) howToNameSplit() string {
	return o.Wording.Pick("as SPLIT=FILE", "under tasks.splits")
}

// A position is where a row is from.
type position struct {
	Path string
	Line int // 0 in Parquet
	Row  int // counted from 1; 0 in a table
}

func (p position) String() string {
	place := p.Path
	if p.Line > 0 {
		place += fmt.Sprintf(":%d", p.Line)
	}
	if p.Row > 0 {
		place += fmt.Sprintf(": row %d", p.Row)
	}
	return place
}

// Load returns the tasks of the files, in order. Files of one split are joined.
// The split "train" comes first, so that it is the default wherever its rows are.
func Load(spec *envcore.TaskSpec, opts Options, sources ...File) ([]envcore.Split, error) {
	var files []File
	for _, source := range sources {
		found, err := shards(source, opts)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	all := newCollection()
	for _, file := range files {
		data, err := os.ReadFile(file.Path)
		if err != nil {
			return nil, err
		}
		if err := all.read(spec, opts, file, data); err != nil {
			return nil, err
		}
	}
	if err := all.reportBadRows(opts); err != nil {
		return nil, err
	}
	var splits []envcore.Split
	for _, name := range all.names {
		if tasks := all.tasks[name]; tasks != nil {
			splits = append(splits, envcore.SplitOf(name, tasks))
		}
	}
	if len(splits) > 0 && splits[0].Name != defaultSplit && opts.SplitColumn == "" && !slices.ContainsFunc(sources, func(f File) bool { return f.Split == splits[0].Name }) {
		opts.Logger.Warn("no file is of the split train, so a reset that names no split gets this one", "split", splits[0].Name)
	}
	return splits, nil
}

// A collection gathers the rows of all files.
type collection struct {
	names []string // of the splits, from the default, which may have no tasks
	tasks map[string][]envcore.Task

	rows, bad int
	firstBad  []error
	logged    map[string]bool
}

func newCollection() *collection {
	return &collection{names: []string{defaultSplit}, tasks: map[string][]envcore.Task{}, logged: map[string]bool{}}
}

func (c *collection) add(split string, task envcore.Task) error {
	tasks := c.tasks[split]
	if tasks == nil && split != defaultSplit {
		if !splitName.MatchString(split) {
			return fmt.Errorf("split %.80q: a name must be 1 to 64 letters, digits, _ or -", split)
		}
		c.names = append(c.names, split)
	}
	c.tasks[split] = append(tasks, task)
	return nil
}

func (c *collection) reportBadRows(opts Options) error {
	if c.bad == 0 {
		return nil
	}
	if opts.SkipBad && c.bad < c.rows {
		opts.Logger.Warn("skipped bad rows", "skipped", c.bad, "rows", c.rows)
		return nil
	}
	separator, skipping := "; ", "loads the rest, and reports each"
	if c.bad > 1 {
		separator = "\n"
	}
	if c.bad == c.rows {
		skipping = "would leave none"
	}
	setting := opts.Wording.Pick("--skip-bad-tasks", "tasks.skip_bad")
	return fmt.Errorf("%w%s%d of %d rows can't be loaded: %s %s", errors.Join(c.firstBad...), separator, c.bad, c.rows, setting, skipping)
}

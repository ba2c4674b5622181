package envfile

import (
	"log/slog"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/load/taskfile"
	"github.com/gymd-dev/gymd/internal/load/taskrow"
)

type tasks struct {
	place
	files   []taskfile.File
	reading taskfile.Options
	columns []value
}

func (p *parser) readTasks(v value) *tasks {
	t := &tasks{place: v.place}
	if !v.is(yaml.MappingNode) {
		t.files = p.readTaskFiles(v, "")
		return t
	}
	o := v.object("files", "splits", "split_column", "columns", "encoding", "prompt_template", "answer_format", "skip_bad")
	if source := o.choice("files", "splits"); source.name == "splits" {
		o.refuse("goes with files, not with splits", "split_column")
		for _, split := range source.members() {
			if !envName.MatchString(split.name) {
				split.failf("a split's name must be 1 to 64 letters, digits, _ or -")
			}
			t.files = append(t.files, p.readTaskFiles(split, split.name)...)
		}
		if t.files == nil {
			source.must("a map from each split to its files")
		}
	} else {
		t.files = p.readTaskFiles(source, "")
	}
	t.reading.SkipBad, t.reading.Encoding = o.get("skip_bad").flag(), o.get("encoding").text()
	t.reading.Rule = taskrow.Rule{
		Columns:      map[string]string{},
		Template:     o.get("prompt_template").text(),
		SplitColumn:  o.get("split_column").text(),
		AnswerFormat: o.get("answer_format").text(),
	}
	t.columns = o.get("columns").members()
	for _, column := range t.columns {
		t.reading.Columns[column.name] = column.text()
	}
	return t
}

func (p *parser) readTaskFiles(v value, split string) (files []taskfile.File) {
	paths := []value{v}
	if v.is(yaml.SequenceNode) {
		paths = v.items()
	}
	if len(paths) == 0 {
		v.must("a path, or a list of at least one")
	}
	for _, path := range paths {
		files = append(files, taskfile.File{Path: p.resolve(path.text()), Split: split})
	}
	return files
}

// load reads the tasks, with the fields that the reward needs.
func (t *tasks) load(name string, needs taskNeeds, log *slog.Logger) (*envcore.TaskSpec, error) {
	spec := &envcore.TaskSpec{Fields: []string{}, Optional: needs.optional, Check: needs.check}
	driver.Reveal(spec).KeepEmpty = true
	for _, column := range t.columns {
		if column.name == taskrow.Choices && !slices.Contains(needs.fields, column.name) {
			spec.Optional = append(spec.Optional, taskrow.Choices)
		} else if column.name == taskrow.Answer || slices.Contains(needs.optional, column.name) {
			needs.add(column.name)
		} else if column.name != taskrow.Prompt && !slices.Contains(needs.fields, column.name) {
			return nil, column.errorf("nothing reads the field %.60q: the fields are prompt, answer, choices and those that the reward or a reset tool names", column.name)
		}
	}
	spec.Fields = append(spec.Fields, slices.DeleteFunc(slices.Clone(needs.fields), func(f string) bool { return f == taskrow.Prompt })...)
	slices.Sort(spec.Optional)
	spec.Optional = slices.DeleteFunc(slices.Compact(spec.Optional), func(f string) bool { return f != taskrow.Choices && slices.Contains(spec.Fields, f) })
	t.reading.Logger, t.reading.Wording = log, taskrow.AsKeys
	var err error
	if spec.Splits, err = taskfile.Load(spec, t.reading, t.files...); err != nil {
		if len(needs.fields) > 0 {
			return nil, t.errorf("tasks: %w (each task needs %s)", err, strings.Join(needs.fields, ", "))
		}
		return nil, t.errorf("tasks: %w", err)
	}
	for _, split := range spec.Splits {
		log.Info("loaded tasks", "env", name, "split", split.Name, "tasks", split.Len)
	}
	return spec, nil
}

// taskNeeds is what a reward or a reset tool asks of every task.
type taskNeeds struct {
	fields, optional []string
	checks           []func(envcore.Task) error
}

func (n *taskNeeds) check(task envcore.Task) error {
	for _, check := range n.checks {
		if err := check(task); err != nil {
			return err
		}
	}
	return nil
}

func (n *taskNeeds) add(field string) {
	if !slices.Contains(n.fields, field) {
		n.fields = append(n.fields, field)
	}
}

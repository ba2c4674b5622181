package envcore

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/gymd-dev/gymd/internal/columns"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

type taskOptions struct {
	Split string          `json:"split,omitempty"`
	Index *int            `json:"task_index,omitempty"`
	Task  json.RawMessage `json:"task,omitempty"`
}

// setTask gives a new episode its task, if its kind has them.
func (c *call) setTask(opts ResetOptions) error {
	switch tasks, replay := c.session.kind.spec.Tasks, c.req.replay; {
	case tasks != nil && replay != nil: // the task file may have changed since
		return Fault(jsonx.Unmarshal(replay.Task, &c.episode.task))
	case tasks != nil:
		return c.pickTask(tasks, opts)
	case replay == nil:
		return refuseTaskIndex(opts.data)
	}
	return nil
}

// pickTask sets the episode's task from the options or the seed, and tells the trainer which it is.
func (c *call) pickTask(spec *TaskSpec, opts ResetOptions) (err error) {
	var o taskOptions
	if err := opts.Decode(&o); err != nil {
		return fromAuthor(err)
	}
	if o.Index != nil && jsonx.Kind(o.Task) != '{' {
		o.Task = nil // a data set's column of that name
	}
	if o.Task != nil {
		if o.Index != nil {
			return Invalid("task", "give task or task_index, not both")
		}
		c.episode.task, err = spec.readInline(o.Task)
		SetMetadata(c, "prompt", c.episode.task.Prompt)
		return err
	}
	split, err := spec.Split(o.Split)
	if err != nil {
		return err
	}
	if o.Index == nil {
		if err := refuseLooseTask(opts); err != nil {
			return err
		}
		// Its own generator, so that Rand gives the same numbers however the task was chosen.
		o.Index = new(rand.New(rand.NewPCG(opts.Seed, opts.Seed^0xd1b54a32d192ed03)).IntN(split.Len))
	} else if *o.Index < 0 || *o.Index >= split.Len {
		return Invalid("task_index", fmt.Sprintf("must be 0 to %d for split %q", split.Len-1, split.Name))
	}
	c.episode.task = split.Task(*o.Index)
	SetMetadata(c, "prompt", c.episode.task.Prompt)
	SetMetadata(c, "split", split.Name)
	SetMetadata(c, "task_index", *o.Index)
	return nil
}

// refuseLooseTask catches a data set's row in the options. A prompt alone passes, since trainers always send theirs.
func refuseLooseTask(opts ResetOptions) error {
	if opts.unread == nil {
		return nil
	}
	for _, name := range *opts.unread {
		if columns.Matches(columns.Answer, name) || (columns.Matches(columns.Prompt, name) && !strings.EqualFold(name, "prompt")) {
			return Invalid(name, `would be ignored, and another problem graded: add task_index, or send the whole task as "task":{"question":...,"answer":...}`)
		}
	}
	return nil
}

func (t *TaskSpec) readInline(data []byte) (Task, error) {
	if jsonx.Kind(data) != '{' {
		return Task{}, Invalid("task", "must be an object with a question and "+strings.Join(t.fields(), ", "))
	}
	var task Task
	for _, field := range append([]string{columns.Prompt}, t.fields()...) {
		value, err := inlineField(data, field)
		switch {
		case err != nil:
			return Task{}, err
		case field == columns.Prompt:
			task.Prompt = value
		case field == columns.Answer:
			task.Answer = value
		case task.Fields == nil:
			task.Fields = map[string]string{field: value}
		default:
			task.Fields[field] = value
		}
	}
	if t.Check != nil {
		if err := t.Check(task); err != nil {
			return Task{}, Invalid("task", err.Error())
		}
	}
	return task, nil
}

func inlineField(data []byte, field string) (string, error) {
	var names []string
	var value []byte
	_ = jsonx.Members(data, func(name, member []byte) { // the options' syntax is checked
		if columns.Matches(field, string(name)) && !jsonx.Absent(member) {
			names, value = append(names, string(name)), member
		}
	})
	switch kind := jsonx.Kind(value); {
	case len(names) > 1:
		return "", Invalid("task", fmt.Sprintf("%.200q could each be the %s: send one", names, field))
	case kind == '{' || kind == '[':
		return "", Invalid("task", fmt.Sprintf("%s must be text or a number", names[0]))
	case kind == '"':
		value = jsonx.Unquote(value)
	}
	if strings.TrimSpace(string(value)) == "" {
		return "", Invalid("task", "needs "+strings.Join(columns.Names(field), " or "))
	}
	return string(value), nil
}

// refuseTaskIndex stops a group of rollouts that would share an index, and each get another problem.
func refuseTaskIndex(options []byte) error {
	var index, seed []byte
	if len(options) > 0 {
		_ = jsonx.Members(options, func(name, value []byte) { // they have been checked
			if string(name) == "task_index" {
				index = value
			} else if string(name) == "seed" {
				seed = value
			}
		})
	}
	if !jsonx.Absent(index) && jsonx.Absent(seed) {
		return Invalid("task_index", "would be ignored, as this environment has no tasks: give a seed to repeat a problem")
	}
	return nil
}

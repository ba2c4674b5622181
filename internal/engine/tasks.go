package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/load/taskrow"
	"github.com/gymd-dev/gymd/internal/schema"
	"github.com/gymd-dev/gymd/internal/wire"
)

type taskOptions struct {
	Split string          `json:"split,omitempty"`
	Index *int            `json:"task_index,omitempty"`
	Task  json.RawMessage `json:"task,omitempty"`
}

var taskOptionsDecoder = schema.MustDecoder[taskOptions]()

// setTask gives a new episode its task, if its kind has them.
func (c *call) setTask(opts *driver.ResetOptions) error {
	switch tasks, replay := c.session.spec.Tasks, c.req.replay; {
	case tasks != nil && replay != nil: // the task file may have changed since
		return envcore.Fault(jsonx.Unmarshal(replay.Task, &c.episode.task))
	case tasks != nil:
		return c.pickTask(tasks, opts)
	case replay == nil && !c.session.kind.TakesTaskIndex:
		return refuseTaskIndex(opts.JSON, c.session.kind.ListsTasks)
	}
	return nil
}

// pickTask sets the episode's task from the options or the seed, and tells the trainer which it is.
func (c *call) pickTask(spec *envcore.TaskSpec, opts *driver.ResetOptions) error {
	var o taskOptions
	if problems := opts.Decode(taskOptionsDecoder, &o); problems != nil {
		return wire.Invalid(problems...)
	}
	if o.Index != nil && jsonx.Kind(o.Task) != '{' {
		o.Task = nil // a data set's column of that name
	}
	if o.Task != nil {
		if o.Index != nil {
			return envcore.Invalid("task", "give task or task_index, not both")
		}
		return c.readInlineTask(spec, o.Task)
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
		return envcore.Invalid("task_index", fmt.Sprintf("must be 0 to %d for split %q", split.Len-1, split.Name))
	}
	c.showTask(split.Task(*o.Index))
	c.context().SetMetadata("split", split.Name)
	c.context().SetMetadata("task_index", *o.Index)
	return nil
}

// showTask makes task the episode's, and gives the trainer its prompt.
func (c *call) showTask(task envcore.Task) {
	c.episode.task = &task
	c.context().SetMetadata("prompt", task.Prompt)
	if len(task.Messages) > 0 {
		c.context().SetMetadata("messages", task.Messages)
	}
}

// refuseLooseTask catches a data set's row in the options. A prompt alone passes, since trainers always send theirs.
func refuseLooseTask(opts *driver.ResetOptions) error {
	if opts.Unread == nil {
		return nil
	}
	for _, name := range *opts.Unread {
		if taskrow.HasName([]string{"question", "problem", "answer", "solution", "target"}, name) {
			return envcore.Invalid(name, `would be ignored, and another problem graded: add task_index, or send the whole task as "task":{"question":...,"answer":...}`)
		}
	}
	return nil
}

func (c *call) readInlineTask(spec *envcore.TaskSpec, data []byte) error {
	if jsonx.Kind(data) != '{' {
		return envcore.Invalid("task", "must be an object with a question and "+cmp.Or(strings.Join(spec.Fields, ", "), "answer"))
	}
	task, unread, err := taskrow.ReadInline(spec, data)
	if err != nil {
		return envcore.Invalid("task", err.Error())
	}
	c.showTask(task)
	if len(unread) > 0 {
		c.context().SetMetadata("ignored_columns", unread)
	}
	return nil
}

// refuseTaskIndex stops a group of rollouts that would share an index, and each get another problem.
func refuseTaskIndex(options []byte, listsTasks bool) error {
	absent := func(name string) bool { return jsonx.Absent(jsonx.Member(options, name)) }
	switch {
	case len(options) == 0 || absent("task_index"):
	case listsTasks && absent("index"): // even with a seed, it would not be the task that was asked for
		return envcore.Invalid("task_index", "would be ignored, as this environment picks its own tasks: use the options of its reset, such as split and index")
	case !listsTasks && absent("seed"):
		return envcore.Invalid("task_index", "would be ignored, as this environment has no tasks: give a seed to repeat a problem")
	}
	return nil
}

package episodes

import (
	"reflect"
	"slices"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// A taskFinder finds tasks by their prompt, since rows move when a file is edited, and
// a policy's actions answer only the prompt that it saw.
type taskFinder map[string][]func() envcore.Task

func newTaskFinder(splits []envcore.Split) taskFinder {
	f := taskFinder{}
	for _, split := range splits {
		for i := range split.Len {
			prompt := split.Task(i).Prompt
			f[prompt] = append(f[prompt], func() envcore.Task { return split.Task(i) })
		}
	}
	return f
}

// find returns the task with the stored one's prompt. Of several it takes one that is the same
// as the stored, and reports false if there is none such and they differ among themselves.
func (f taskFinder) find(stored envcore.Task) (task envcore.Task, ok bool) {
	for n, load := range f[stored.Prompt] {
		next := load()
		if reflect.DeepEqual(next, stored) {
			return next, true
		}
		task, ok = next, n == 0 || (ok && reflect.DeepEqual(next, task))
	}
	return task, ok
}

// retask returns an episode's entries with the found task in place of the stored one.
func (f taskFinder) retask(entries []journal.Entry) (_ []journal.Entry, ok bool) {
	var task envcore.Task
	if len(entries) == 0 || jsonx.Unmarshal(entries[0].Task, &task) != nil {
		return nil, false
	} else if task, ok = f.find(task); !ok {
		return nil, false
	}
	entries = slices.Clone(entries)
	entries[0].Task, _ = jsonx.Marshal(task) // it has only text
	return entries, true
}

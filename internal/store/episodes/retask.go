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
type taskFinder map[string][]envcore.Task

func newTaskFinder(splits []envcore.Split) taskFinder {
	f := taskFinder{}
	for _, split := range splits {
		for i := range split.Len {
			task := split.Task(i)
			f[task.Prompt] = append(f[task.Prompt], task)
		}
	}
	return f
}

// retask gives a reset the task with the stored one's prompt. Of several it takes one that is the same
// as the stored, and reports false if there is none such and they differ among themselves.
func (f taskFinder) retask(reset *journal.Entry) bool {
	var stored envcore.Task
	if jsonx.Unmarshal(reset.Task, &stored) != nil {
		return false
	}
	found := f[stored.Prompt]
	if slices.ContainsFunc(found, func(task envcore.Task) bool { return reflect.DeepEqual(task, stored) }) {
		return true
	}
	if len(found) == 0 || slices.ContainsFunc(found, func(task envcore.Task) bool { return !reflect.DeepEqual(task, found[0]) }) {
		return false
	}
	reset.Task, _ = jsonx.Marshal(found[0]) // it has only text
	return true
}

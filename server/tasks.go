package server

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

func (c caller) serveEnvironments(w http.ResponseWriter, _ *http.Request) {
	var names []string
	for _, env := range c.sessions.envs {
		names = append(names, env.kind.Name())
	}
	writeValue(w, http.StatusOK, names)
}

// tasks returns the environment's tasks. If it has none, it replies and returns nil.
func (c caller) tasks(w http.ResponseWriter) *envcore.TaskSpec {
	tasks := c.kind.Spec().Tasks
	if tasks == nil {
		writeDetail(w, http.StatusNotImplemented, c.kind.Name()+" has no tasks")
	}
	return tasks
}

func (c caller) serveSplits(w http.ResponseWriter, _ *http.Request) {
	tasks := c.tasks(w)
	if tasks == nil {
		return
	}
	var splits []object
	for _, split := range tasks.Splits {
		typ := "validation" // as OpenEnv calls any that it doesn't know
		if slices.Contains([]string{"train", "test"}, split.Name) {
			typ = split.Name
		}
		splits = append(splits, object{"name": split.Name, "type": typ})
	}
	writeValue(w, http.StatusOK, splits)
}

type splitRequest struct {
	Split string `json:"split,omitempty"`
}

func (r splitRequest) splitName() string { return r.Split }

// readSplit reads the body of a task route, and finds its split. If it can't, it replies and returns false.
func readSplit[R interface{ splitName() string }](c caller, w http.ResponseWriter, r *http.Request) (req R, split envcore.Split, ok bool) {
	tasks := c.tasks(w)
	if tasks == nil {
		return req, split, false
	}
	if req, ok = decodeBody[R](c, w, r); !ok {
		return req, split, false
	}
	split, err := tasks.Split(req.splitName())
	if err != nil {
		writeDetail(w, http.StatusBadRequest, err.Error())
	}
	return req, split, err == nil
}

func (c caller) serveTaskCount(w http.ResponseWriter, r *http.Request) {
	if _, split, ok := readSplit[splitRequest](c, w, r); ok {
		writeValue(w, http.StatusOK, object{"num_tasks": split.Len})
	}
}

func (c caller) serveTask(w http.ResponseWriter, r *http.Request) {
	req, split, ok := readSplit[struct {
		splitRequest
		Index int `json:"index"`
	}](c, w, r)
	if ok && (req.Index < 0 || req.Index >= split.Len) {
		writeDetail(w, http.StatusBadRequest, fmt.Sprintf("index must be 0 to %d for split %q", split.Len-1, split.Name))
	} else if ok {
		writeJSON(w, http.StatusOK, append(appendTask([]byte(`{"task":`), split, req.Index), '}'))
	}
}

func (c caller) serveTasks(w http.ResponseWriter, r *http.Request) {
	if _, split, ok := readSplit[splitRequest](c, w, r); ok {
		c.writeTasks(w, jsonx.AppendString([]byte(`{"env_name":`), c.kind.Name()), split, 0, split.Len)
	}
}

func (c caller) serveTaskRange(w http.ResponseWriter, r *http.Request) {
	req, split, ok := readSplit[struct {
		splitRequest
		Start *int `json:"start,omitempty"`
		Stop  *int `json:"stop,omitempty"`
	}](c, w, r)
	bound := func(i *int, absent int) int { // as in a Python slice
		if i == nil {
			return absent
		} else if *i < 0 {
			return max(*i+split.Len, 0)
		}
		return min(*i, split.Len)
	}
	if ok {
		c.writeTasks(w, []byte("{"), split, bound(req.Start, 0), bound(req.Stop, split.Len))
	}
}

// writeTasks ends an open object with a list of tasks. It streams them, as a split may have millions.
func (c caller) writeTasks(w http.ResponseWriter, buf []byte, split envcore.Split, start, stop int) {
	w.Header()["Content-Type"] = jsonContentType
	buf = append(jsonx.AppendName(buf, "tasks"), '[')
	for i := start; i < stop; i++ {
		if buf = appendTask(buf, split, i); i < stop-1 {
			buf = append(buf, ',')
		}
		if len(buf) > 32<<10 {
			setWriteDeadline(w, c.config.IdleTimeout)
			if _, err := w.Write(buf); err != nil {
				return
			}
			buf = buf[:0]
		}
	}
	_, _ = w.Write(append(buf, "]}"...)) // there is nobody left to tell
}

// appendTask lists a task under the names that reset takes, so that a trainer can pass it back whole.
func appendTask(dst []byte, split envcore.Split, index int) []byte {
	dst = jsonx.AppendString(append(dst, `{"split":`...), split.Name)
	dst = strconv.AppendInt(append(dst, `,"task_index":`...), int64(index), 10)
	task := split.Task(index)
	dst = jsonx.AppendString(append(dst, `,"prompt":`...), task.Prompt)
	if len(task.Messages) > 0 {
		messages, _ := jsonx.Marshal(task.Messages) // text always encodes
		dst = append(append(dst, `,"messages":`...), messages...)
	}
	return append(dst, '}')
}

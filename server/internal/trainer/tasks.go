package trainer

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/schema"
	"github.com/gymd-dev/gymd/internal/wire"
	"github.com/gymd-dev/gymd/server/internal/httpx"
	"github.com/gymd-dev/gymd/server/internal/session"
)

// ServeEnvironments serves GET /list_environments.
func (h *Handler) ServeEnvironments(_ session.Caller, w http.ResponseWriter, _ *http.Request) {
	httpx.WriteValue(w, http.StatusOK, h.EnvNames)
}

// hasTasks replies if the environment has none.
func hasTasks(c session.Caller, w http.ResponseWriter) bool {
	has := c.Env.Spec.Tasks != nil || listsOwnTasks(c)
	if !has {
		httpx.WriteDetail(w, http.StatusNotImplemented, c.Env.Spec.Name+" has no tasks")
	}
	return has
}

// ServeSplits serves GET /splits.
func (h *Handler) ServeSplits(c session.Caller, w http.ResponseWriter, r *http.Request) {
	if listsOwnTasks(c) {
		h.writeOwnTasks(c, w, r, "", "list_splits")
		return
	}
	if !hasTasks(c, w) {
		return
	}
	var splits []httpx.Object
	for _, split := range c.Env.Spec.Tasks.Splits {
		typ := "validation" // as OpenEnv calls any that it doesn't know
		if slices.Contains([]string{"train", "test"}, split.Name) {
			typ = split.Name
		}
		splits = append(splits, httpx.Object{"name": split.Name, "type": typ})
	}
	httpx.WriteValue(w, http.StatusOK, splits)
}

// A taskRequest is the body of a task route.
type taskRequest interface {
	split() *string

	// arguments are those that follow the split, in a call of the environment's own method.
	arguments() []any
}

type splitRequest struct {
	Split *string `json:"split,omitempty"`
}

type indexRequest struct {
	splitRequest
	Index int `json:"index"`
}

type rangeRequest struct {
	splitRequest
	Start *int `json:"start,omitempty"`
	Stop  *int `json:"stop,omitempty"`
}

func (r splitRequest) split() *string   { return r.Split }
func (r splitRequest) arguments() []any { return nil }
func (r indexRequest) arguments() []any { return []any{r.Index} }
func (r rangeRequest) arguments() []any { return []any{r.Start, r.Stop} }

// readSplit reads the body of a task route, and finds its split. It returns false if it has replied: with an
// error, or for an environment that lists its own tasks, with opening and the value of its method.
func readSplit[R taskRequest](h *Handler, c session.Caller, w http.ResponseWriter, r *http.Request, opening, method string) (req R, split envcore.Split, ok bool) {
	if !hasTasks(c, w) || !httpx.DecodeBody(h.Budget, w, r, &req) {
		return req, split, false
	}
	if listsOwnTasks(c) && req.split() == nil {
		httpx.WriteError(w, wire.Invalid(schema.Missing("split")), "body")
		return req, split, false
	} else if listsOwnTasks(c) {
		h.writeOwnTasks(c, w, r, opening, method, append([]any{req.split()}, req.arguments()...)...)
		return req, split, false
	}
	split, err := c.Env.Spec.Tasks.Split(*cmp.Or(req.split(), new("")))
	if err != nil {
		httpx.WriteDetail(w, http.StatusBadRequest, err.Error())
	}
	return req, split, err == nil
}

// ServeTaskCount serves POST /num_tasks.
func (h *Handler) ServeTaskCount(c session.Caller, w http.ResponseWriter, r *http.Request) {
	if _, split, ok := readSplit[splitRequest](h, c, w, r, `{"num_tasks":`, "num_tasks"); ok {
		httpx.WriteValue(w, http.StatusOK, httpx.Object{"num_tasks": split.Len})
	}
}

// ServeTask serves POST /task.
func (h *Handler) ServeTask(c session.Caller, w http.ResponseWriter, r *http.Request) {
	const opening = `{"task":`
	req, split, ok := readSplit[indexRequest](h, c, w, r, opening, "get_task")
	if ok && (req.Index < 0 || req.Index >= split.Len) {
		httpx.WriteDetail(w, http.StatusBadRequest, fmt.Sprintf("index must be 0 to %d for split %q", split.Len-1, split.Name))
	} else if ok {
		httpx.WriteJSON(w, http.StatusOK, append(appendTask([]byte(opening), split, req.Index), '}'))
	}
}

// ServeTasks serves POST /tasks.
func (h *Handler) ServeTasks(c session.Caller, w http.ResponseWriter, r *http.Request) {
	opening := string(jsonx.AppendString([]byte(`{"env_name":`), c.Env.Spec.Name)) + `,"tasks":`
	if _, split, ok := readSplit[splitRequest](h, c, w, r, opening, "list_tasks"); ok {
		h.writeTasks(w, opening, split, 0, split.Len)
	}
}

// ServeTaskRange serves POST /task_range.
func (h *Handler) ServeTaskRange(c session.Caller, w http.ResponseWriter, r *http.Request) {
	const opening = `{"tasks":`
	req, split, ok := readSplit[rangeRequest](h, c, w, r, opening, "get_task_range")
	bound := func(i *int, absent int) int { // as in a Python slice
		if i == nil {
			return absent
		} else if *i < 0 {
			return max(*i+split.Len, 0)
		}
		return min(*i, split.Len)
	}
	if ok {
		h.writeTasks(w, opening, split, bound(req.Start, 0), bound(req.Stop, split.Len))
	}
}

// writeTasks ends the object that opening starts with a list of tasks. It streams them, as a split may have millions.
func (h *Handler) writeTasks(w http.ResponseWriter, opening string, split envcore.Split, start, stop int) {
	w.Header()["Content-Type"] = httpx.JSONContentType
	buf := []byte(opening + "[")
	for i := start; i < stop; i++ {
		if buf = appendTask(buf, split, i); i < stop-1 {
			buf = append(buf, ',')
		}
		if len(buf) > 32<<10 {
			if _, err := (httpx.TimedWriter{ResponseWriter: w, Timeout: h.IdleTimeout}).Write(buf); err != nil {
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

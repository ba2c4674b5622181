package trainer

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/server/internal/httpx"
	"github.com/gymd-dev/gymd/server/internal/session"
)

// ServeEnvironments serves GET /list_environments.
func (h *Handler) ServeEnvironments(_ session.Caller, w http.ResponseWriter, _ *http.Request) {
	httpx.WriteValue(w, http.StatusOK, h.EnvNames)
}

// hasTasks replies if the environment has none.
func hasTasks(c session.Caller, w http.ResponseWriter) bool {
	if c.Env.Spec.Tasks == nil {
		httpx.WriteDetail(w, http.StatusNotImplemented, c.Env.Spec.Name+" has no tasks")
	}
	return c.Env.Spec.Tasks != nil
}

// ServeSplits serves GET /splits.
func (h *Handler) ServeSplits(c session.Caller, w http.ResponseWriter, r *http.Request) {
	if listsOwnTasks(c) {
		h.serveOwnSplits(c, w, r)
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

type splitRequest struct {
	Split string `json:"split,omitempty"`
}

func (r splitRequest) splitName() string { return r.Split }

// readSplit reads the body of a task route, and finds its split. If it can't, it replies and returns false.
func readSplit[R interface{ splitName() string }](h *Handler, c session.Caller, w http.ResponseWriter, r *http.Request) (req R, split envcore.Split, ok bool) {
	if !hasTasks(c, w) || !httpx.DecodeBody(h.Budget, w, r, &req) {
		return req, split, false
	}
	split, err := c.Env.Spec.Tasks.Split(req.splitName())
	if err != nil {
		httpx.WriteDetail(w, http.StatusBadRequest, err.Error())
	}
	return req, split, err == nil
}

// ServeTaskCount serves POST /num_tasks.
func (h *Handler) ServeTaskCount(c session.Caller, w http.ResponseWriter, r *http.Request) {
	if listsOwnTasks(c) {
		h.serveOwnTaskCount(c, w, r)
		return
	}
	if _, split, ok := readSplit[splitRequest](h, c, w, r); ok {
		httpx.WriteValue(w, http.StatusOK, httpx.Object{"num_tasks": split.Len})
	}
}

// ServeTask serves POST /task.
func (h *Handler) ServeTask(c session.Caller, w http.ResponseWriter, r *http.Request) {
	if listsOwnTasks(c) {
		h.serveOwnTask(c, w, r)
		return
	}
	req, split, ok := readSplit[struct {
		splitRequest
		Index int `json:"index"`
	}](h, c, w, r)
	if ok && (req.Index < 0 || req.Index >= split.Len) {
		httpx.WriteDetail(w, http.StatusBadRequest, fmt.Sprintf("index must be 0 to %d for split %q", split.Len-1, split.Name))
	} else if ok {
		httpx.WriteJSON(w, http.StatusOK, append(appendTask([]byte(`{"task":`), split, req.Index), '}'))
	}
}

// ServeTasks serves POST /tasks.
func (h *Handler) ServeTasks(c session.Caller, w http.ResponseWriter, r *http.Request) {
	if listsOwnTasks(c) {
		h.serveOwnTasks(c, w, r)
		return
	}
	if _, split, ok := readSplit[splitRequest](h, c, w, r); ok {
		h.writeTasks(w, jsonx.AppendString([]byte(`{"env_name":`), c.Env.Spec.Name), split, 0, split.Len)
	}
}

// ServeTaskRange serves POST /task_range.
func (h *Handler) ServeTaskRange(c session.Caller, w http.ResponseWriter, r *http.Request) {
	if listsOwnTasks(c) {
		h.serveOwnTaskRange(c, w, r)
		return
	}
	req, split, ok := readSplit[struct {
		splitRequest
		Start *int `json:"start,omitempty"`
		Stop  *int `json:"stop,omitempty"`
	}](h, c, w, r)
	bound := func(i *int, absent int) int { // as in a Python slice
		if i == nil {
			return absent
		} else if *i < 0 {
			return max(*i+split.Len, 0)
		}
		return min(*i, split.Len)
	}
	if ok {
		h.writeTasks(w, []byte("{"), split, bound(req.Start, 0), bound(req.Stop, split.Len))
	}
}

// writeTasks ends an open object with a list of tasks. It streams them, as a split may have millions.
func (h *Handler) writeTasks(w http.ResponseWriter, buf []byte, split envcore.Split, start, stop int) {
	w.Header()["Content-Type"] = httpx.JSONContentType
	buf = append(jsonx.AppendName(buf, "tasks"), '[')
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

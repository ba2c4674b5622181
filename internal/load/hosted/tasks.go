package hosted

import (
	"context"
	"runtime"

	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/process"
)

// taskListers bounds the processes that answer task routes, since they take no session's slot.
var taskListers = process.NewQueue("task listings", 2*runtime.GOMAXPROCS(0))

// AskTasks implements [driver.TaskLister]. As on OpenEnv's server, each question gets a new instance.
func (h *Host) AskTasks(ctx context.Context, method string, arguments ...any) ([]byte, error) {
	request, err := jsonx.Marshal(map[string]any{"method": method, "arguments": append([]any{}, arguments...)})
	if err != nil {
		return nil, err
	}
	if err := taskListers.Acquire(ctx); err != nil {
		return nil, err
	}
	defer taskListers.Release()
	instance, err := h.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer instance.Close()
	r, err := instance.(*session).ask(ctx, "tasks", request)
	return r.Observation, err
}

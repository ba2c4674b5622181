package trainer

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/server/internal/httpx"
	"github.com/gymd-dev/gymd/server/internal/session"
)

// ownTasksTimeout allows for an environment that loads a data set to answer.
const ownTasksTimeout = 5 * time.Minute

// listsOwnTasks reports whether the environment's own methods answer the task routes, in OpenEnv's form.
// Tasks that gymd has been given come first.
func listsOwnTasks(c session.Caller) bool {
	return c.Env.Spec.Tasks == nil && driver.Reveal(c.Env.Kind).ListsTasks
}

// writeOwnTasks replies with a method's value, as the last member of the object that opening starts, if any.
func (h *Handler) writeOwnTasks(c session.Caller, w http.ResponseWriter, r *http.Request, opening, method string, arguments ...any) {
	ctx, cancel := context.WithTimeout(r.Context(), ownTasksTimeout)
	defer cancel()
	value, err := driver.Reveal(c.Env.Kind).Driver.(driver.TaskLister).AskTasks(ctx, method, arguments...)
	switch refusal, _ := errors.AsType[*envcore.Error](err); {
	case refusal != nil && refusal.Code == envcore.CodeValidation:
		httpx.WriteDetail(w, http.StatusBadRequest, "Invalid task index")
	case err != nil:
		httpx.WriteDetail(w, http.StatusInternalServerError, err.Error())
	case value == nil:
		httpx.WriteDetail(w, http.StatusNotImplemented, method+" is not supported for this environment")
	case opening == "":
		httpx.WriteResult(h.Budget, w, value)
	default:
		httpx.WriteResult(h.Budget, w, append(append([]byte(opening), value...), '}'))
	}
}

package hosted

import (
	"context"
	"errors"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// A description is what the parent says of the environment once it has imported it.
type description struct {
	Failure string `json:"failure"` // the end of a traceback; if it is set, nothing else is

	Name        string `json:"name"`
	Description string `json:"description"`
	Version     string `json:"version"`
	Readme      string `json:"readme"`

	Title            string `json:"title"`
	Author           string `json:"author"`
	DocumentationURL string `json:"documentation_url"`

	Action      *jsonschema.Schema `json:"action"`
	Observation *jsonschema.Schema `json:"observation"`
	State       *jsonschema.Schema `json:"state"`

	ResetObservation *jsonschema.Schema `json:"reset_observation"`

	Renders bool `json:"renders"`

	UsesTools bool   `json:"uses_tools"`
	OnlyTools bool   `json:"only_tools"`
	Tools     []tool `json:"tools"`

	ListsTasks     bool   `json:"lists_tasks"`
	TakesTaskIndex bool   `json:"takes_task_index"`
	Unforkable     string `json:"unforkable"` // what the import of an MCP server has done that forks can't share
}

// Describe implements [driver.Driver].
func (h *Host) Describe() driver.Description {
	a := &h.about
	return driver.Description{ListsTasks: a.ListsTasks, TakesTaskIndex: a.TakesTaskIndex,
		Title: a.Title, ResetObservation: a.ResetObservation, Action: a.Action, Observation: a.Observation, State: a.State, UsesTools: a.UsesTools, OnlyTools: a.OnlyTools, Renders: a.Renders, Forks: true,
		ReplaysRefusedForks: h.config.Replayable != nil && *h.config.Replayable}
}

// Decode implements [driver.Driver]. The environment's own types validate the action, in its step.
func (h *Host) Decode(action jsonx.Value) (any, error) {
	if jsonx.Kind(action.Text) != '{' {
		return nil, errors.New("an action must be an object")
	}
	return action.Text, nil
}

// Open implements [driver.Driver].
func (h *Host) Open(ctx context.Context) (driver.Instance, error) {
	s, err := h.newSession(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := s.ask(ctx, "open", nil); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// newSession starts a process. That runs none of the environment's code, so the step's clock stands still.
func (h *Host) newSession(ctx context.Context) (*session, error) {
	parent, err := h.warmParent(ctx)
	if err != nil {
		return nil, err
	}
	if err := forks.Acquire(ctx); err != nil {
		return nil, err
	}
	defer forks.Release()
	defer driver.Pause(ctx, forkTimeout)()
	child, err := parent.Fork(ctx)
	return &session{&h.config, parent, child}, err
}

package engine

import (
	"bytes"
	"fmt"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// OpenEnv lets a client step without a reset, and its client reopens a lost socket in silence. So a step
// that was meant for one episode may arrive in a new session. This file keeps that from being graded unnoticed.

// startDefaultEpisode resets with no options, for a request that needs an episode and came before any reset.
func (c *call) startDefaultEpisode() error {
	if c.episode.started {
		return nil
	}
	if err := c.open(); err != nil {
		return err
	}
	restarted := c.episode.restarted
	if _, err := c.reset(nil); err != nil {
		return asFault(fmt.Errorf("starting a default episode: %w", err))
	}
	c.episode.seedUnreported, c.episode.restarted = true, restarted
	if c.episode.unasked && c.observed() {
		c.session.opts.Observer.ImplicitReset()
	}
	return nil
}

// requireReset refuses a step or a truncation that no reset came before, if the session's options say so.
func (c *call) requireReset() error {
	opts := &c.session.opts
	if opts.RequireReset && opts.Mode == envcore.Simulation && c.req.replay == nil && (!c.episode.started || c.episode.unasked) {
		return errNoReset("this session has had no reset, and the server has --require-reset")
	}
	return nil
}

// taskIsUnseen reports whether the episode has a task that neither a reset nor a step has shown.
func (c *call) taskIsUnseen() bool {
	return c.episode.unasked && !c.episode.taskShown && c.episode.task != nil
}

// guardUnseenTask notes whether a step has shown the prompt, and refuses one that would end the episode or pay without.
func (c *call) guardUnseenTask(action driver.Action, out *Outcome, v driver.Verdict) error {
	if !c.taskIsUnseen() {
		return nil
	}
	graded := v.Done || (v.Reward != nil && *v.Reward != 0)
	if graded && c.nested.depth == 0 && c.req.replay == nil {
		return c.dropUnseenTask()
	}
	prompt := jsonx.AppendString(nil, c.episode.task.Prompt)
	asked := action.Tool == "get_task" && out.ToolCall.Error == nil
	c.episode.taskShown = !graded && !c.episode.done && (asked || bytes.Contains(out.Observation(), prompt[1:len(prompt)-1]))
	return nil
}

// dropUnseenTask forgets an episode that nobody asked for or saw, so that the session is as good as new.
func (c *call) dropUnseenTask() error {
	c.instance.endEpisode()
	c.episode = episode{}
	c.unlessOver(func() { c.entries = nil })
	return errNoReset("this session has had no reset and has not shown its task, so there is nothing to grade: reset, or call get_task")
}

func errNoReset(message string) *envcore.Error {
	return &envcore.Error{
		Code: envcore.CodeExecution, Reason: envcore.ReasonNoReset,
		Message: message + ". If you did reset, the connection was lost and your client has opened a new session",
	}
}

package terminal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/process/shell"
)

// An episode is a session's instance, and holds the machine of its current episode.
type episode struct {
	*terminal
	task       *task
	machine    *shell.Machine // nil before the first reset, and once an episode is over
	production bool
	spent      time.Duration // by the policy's commands
}

// episodeOf returns the instance of the step that ctx belongs to.
func episodeOf(ctx context.Context) *episode {
	return ctx.Value(driver.StepKey{}).(driver.Step).Instance().(*episode)
}

// machinePatience bounds work that has no timeout of its own, such as a copy. Only a broken machine takes so long.
const machinePatience = 10 * time.Minute

// offTheClock keeps work on a machine from counting toward the step's timeout, since other episodes can slow it down.
func offTheClock(ctx context.Context) (resume func()) { return driver.Pause(ctx, machinePatience) }

func (e *episode) Reset(ctx context.Context, opts driver.ResetOptions) (driver.Result, error) {
	defer offTheClock(ctx)()
	t, err := e.find(envcore.CurrentTask(ctx))
	if err == nil {
		err = e.Close()
	}
	if err != nil {
		return driver.Result{}, envcore.Fault(err)
	}
	*e = episode{terminal: e.terminal, task: t, production: opts.Mode == envcore.Production.String()}
	if e.machine, err = t.start(ctx); err != nil {
		return driver.Result{}, envcore.Fault(fmt.Errorf("starting the task %q: %w", t.Name, err))
	}
	envcore.SetMetadata(ctx, "task_name", t.Name)
	return driver.Result{Observation: []byte("{}")}, nil
}

func (*episode) Step(context.Context, any) (driver.Result, error) {
	return driver.Result{}, errOnlyTools
}

func (*episode) State(context.Context) ([]byte, error) { return []byte("{}"), nil }

func (e *episode) Fork(ctx context.Context) (driver.Instance, error) {
	child := *e
	if e.machine == nil {
		return &child, nil
	}
	defer offTheClock(ctx)()
	var err error
	if child.machine, err = e.machine.Fork(ctx); isRefusal(err) {
		return nil, &envcore.Error{Code: envcore.CodeValidation, Message: err.Error()}
	} else if err != nil {
		return nil, err
	}
	return &child, nil
}

// Seed has nothing to do: a machine's randomness is the kernel's.
func (*episode) Seed(context.Context, uint64) error { return nil }

func (e *episode) Close() error {
	machine := e.machine
	if e.machine = nil; machine == nil {
		return nil
	}
	return machine.Close()
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[*shell.Refusal](err)
	return refused
}

// longestCommand bounds a command where no task's timeout does.
const longestCommand = time.Hour

// timeLeft is how long the next command may take. Only commands use up a task's time, since the model's
// own speed depends on its load. Production mode has no such limit, as it has none on steps.
func (e *episode) timeLeft() time.Duration {
	if e.task.Agent.Timeout == 0 || e.production {
		return longestCommand
	}
	return e.task.Agent.Timeout - e.spent
}

// afterCall truncates an episode whose time is up. It also frees the machine of one that no rubric will grade.
func afterCall(ctx context.Context, res *envcore.Result[envcore.CallToolObservation]) error {
	e := episodeOf(ctx)
	if !res.Done && e.timeLeft() <= 0 {
		res.Done, res.Truncated, res.EndReason = true, true, "agent_timeout"
	}
	if res.Done && e.production {
		return e.Close()
	}
	return nil
}

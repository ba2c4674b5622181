package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/process"
)

// A worker's tool holds the one slot of a queue for some seconds, and counts.
type worker struct {
	envcore.MCPEnvironment
	queue *process.Queue
	done  int
}

type work struct {
	Seconds int `json:"seconds"`
}

func (*worker) Reset(context.Context, envcore.ResetOptions) (envcore.Result[envcore.Empty], error) {
	return envcore.Result[envcore.Empty]{}, nil
}

func (w *worker) work(ctx context.Context, in work) (int, error) {
	w.done++
	if err := w.queue.Acquire(ctx); err != nil {
		return 0, envcore.Fault(err)
	}
	defer w.queue.Release()
	time.Sleep(time.Duration(in.Seconds) * time.Second)
	return w.done, nil
}

// workers returns a maker of sessions that share a queue, and have a deadline of 3 s.
func workers(t *testing.T, opts engine.Options) func() *engine.Session {
	queue := process.NewQueue("workers", 1)
	kind := envcore.MustDefine(func(context.Context) (*worker, error) { return &worker{queue: queue}, nil },
		envcore.Spec{Name: "worker", Tools: envcore.Tools(envcore.Tool("work", "Work.", (*worker).work))})
	opts.StepTimeout, opts.Queues = 3*time.Second, new(engine.Queues)
	return func() *engine.Session {
		s := engine.NewSession(kind, opts)
		t.Cleanup(func() { assert.NoError(t, s.Close()) })
		return s
	}
}

func doWork(t *testing.T, s *engine.Session, seconds int, timeout time.Duration) (string, *envcore.Error) {
	arguments, _ := json.Marshal(work{seconds})
	out, err := s.Do(t.Context(), engine.Request{Op: engine.OpCallTool, Tool: "work", Data: arguments, Timeout: timeout})
	if err != nil {
		failure, _ := errors.AsType[*envcore.Error](err)
		return "", failure
	}
	return out.ToolCall.Result.Text(), nil
}

func TestWaitingIsNotRunning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		open, failures := workers(t, engine.Options{}), make(chan *envcore.Error)
		for range 48 {
			go func(s *engine.Session) {
				_, err := doWork(t, s, 2, 0)
				failures <- err
			}(open())
		}
		synctest.Wait()
		late := open()
		_, refused := doWork(t, late, 1, 5*time.Second)
		require.NotNil(t, refused)
		assert.Equal(t, []any{envcore.CodeCapacity, envcore.ReasonBusy, false, 1.0}, []any{refused.Code, refused.Reason, refused.Fault, refused.RetryAfterSeconds})

		for range 48 {
			assert.Nil(t, <-failures)
		}
		count, err := doWork(t, late, 1, 5*time.Second)
		assert.Nil(t, err)
		assert.Equal(t, "1", count, "the refused request did not run")

		_, err = doWork(t, late, 4, 0)
		assert.Equal(t, envcore.ReasonTimeout, err.Reason, "running still counts")
		time.Sleep(time.Second) // for the abandoned tool, on the test's own clock
	})
}

// polling is Python that calls work(seconds=1) until a call fails.
type polling struct{}

func (p polling) NewInterpreter(uint64) envcore.Interpreter { return p }
func (polling) Close() error                                { return nil }

func (polling) Run(_ context.Context, program envcore.Program) (envcore.CodeResult, error) {
	for {
		if _, err := program.Call("work", []byte(program.Code)); err != nil {
			if raised, ok := errors.AsType[*envcore.ToolError](err); ok {
				return envcore.CodeResult{ExitCode: 1, Error: raised.Error()}, nil
			}
			return envcore.CodeResult{}, err
		}
	}
}

func TestALoopOverAToolIsScoredAndAHungToolIsAFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := workers(t, engine.Options{Executor: polling{}, CodeMode: true})()
		run := func(arguments string) (engine.Outcome, error) {
			action, _ := envcore.CodeAction{Code: arguments}.MarshalJSON()
			return s.Do(t.Context(), engine.Request{Op: engine.OpStep, Data: action})
		}
		out, err := run(`{"seconds":2}`)
		require.NoError(t, err)
		assert.Contains(t, string(out.Metadata), "timeout: the tool calls of one step may take 2.4s in all")

		_, err = run(`{"seconds":4}`)
		assert.ErrorContains(t, err, "did not answer within 3s")
		time.Sleep(time.Second) // for the abandoned tool, on the test's own clock
	})
}

func TestACallFromCodeThatEndsAtTheDeadlineIsAlwaysAFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		open := workers(t, engine.Options{Executor: polling{}, CodeMode: true})
		action, _ := envcore.CodeAction{Code: `{"seconds":3}`}.MarshalJSON()
		for range 50 { // it races with the watchdog
			_, err := open().Do(t.Context(), engine.Request{Op: engine.OpStep, Data: action})
			require.ErrorContains(t, err, "did not answer within 3s")
		}
	})
}

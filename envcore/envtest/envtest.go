// Package envtest steps an environment inside a Go test, with no server.
//
//	env := envtest.New(t, echo.Kind)
//	res := env.Call("echo_message", map[string]any{"message": "hi"})
//	require.Equal(t, "hi", res.Observation.Result.Text())
//
// Requests take the step path that trainers use, and actions and results pass through
// their JSON form, so a test sees exactly what a trainer would.
package envtest

import (
	"context"
	"testing"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/engine/inproc"
	"github.com/gymd-dev/gymd/internal/wire"
)

// An Env is one session of an environment, whose observations are read as O.
// Its methods fail the test on an error; those named Try return it instead.
type Env[O any] struct {
	t       testing.TB
	kind    *envcore.Kind
	options engine.Options
	session *engine.Session
}

// An Option adjusts the session of an [Env].
type Option func(*settings)

type settings struct {
	engine.Options
	executor envcore.Executor
	python   string
}

// InMode runs the session in a mode other than simulation.
func InMode(mode envcore.Mode) Option {
	return func(o *settings) { o.Mode = mode }
}

// InCodeMode lets the session take a [envcore.CodeAction].
func InCodeMode() Option { return func(o *settings) { o.CodeMode = true } }

// WithExecutor runs the session's Python. Without it, a session that needs Python starts a default sandbox.
func WithExecutor(executor envcore.Executor) Option {
	return func(o *settings) { o.executor = executor }
}

// WithPython names the interpreter that grades symbolic answers and, with no executor, runs code.
// It is the counterpart of the flag --python.
func WithPython(path string) Option { return func(o *settings) { o.python = path } }

// New starts a session whose observations are maps. It ends with the test.
func New(t testing.TB, kind *envcore.Kind, opts ...Option) *Env[map[string]any] {
	return NewTyped[map[string]any](t, kind, opts...)
}

// NewTyped starts a session whose observations are read as O. It ends with the test.
func NewTyped[O any](t testing.TB, kind *envcore.Kind, opts ...Option) *Env[O] {
	var options settings
	for _, opt := range opts {
		opt(&options)
	}
	python, stop, err := options.startPython(kind)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	options.Executor, options.Grader = python.Executor, python.Grader
	return start[O](t, kind, options.Options)
}

func start[O any](t testing.TB, kind *envcore.Kind, options engine.Options) *Env[O] {
	e := &Env[O]{t: t, kind: kind, options: options, session: engine.NewSession(kind, options)}
	t.Cleanup(func() {
		if err := e.session.Close(); err != nil {
			t.Errorf("closing %s: %v", kind.Name(), err)
		}
	})
	return e
}

// Reset starts an episode. Options are a struct or a map such as {"seed": 1}, or nil.
func (e *Env[O]) Reset(options any) envcore.Result[O] {
	e.t.Helper()
	res, err := e.TryReset(options)
	e.must("reset", err)
	return res
}

// TryReset is Reset for a test that expects an [*envcore.Error].
func (e *Env[O]) TryReset(options any) (envcore.Result[O], error) {
	return result[O](e.session, engine.OpReset, options)
}

// Step takes an action: a struct, a map, or a json.RawMessage.
func (e *Env[O]) Step(action any) envcore.Result[O] {
	e.t.Helper()
	res, err := e.TryStep(action)
	e.must("step", err)
	return res
}

// TryStep is Step for a test that expects an [*envcore.Error].
func (e *Env[O]) TryStep(action any) (envcore.Result[O], error) {
	return result[O](e.session, engine.OpStep, action)
}

// Call calls a tool. A failure that the policy caused is in the observation's Error.
func (e *Env[O]) Call(tool string, arguments any) envcore.Result[envcore.CallToolObservation] {
	e.t.Helper()
	res, err := e.TryCall(tool, arguments)
	e.must("calling "+tool, err)
	return res
}

// TryCall is Call for a test that expects an [*envcore.Error], such as a fault.
func (e *Env[O]) TryCall(tool string, arguments any) (envcore.Result[envcore.CallToolObservation], error) {
	return result[envcore.CallToolObservation](e.session, engine.OpStep, envcore.CallToolAction{ToolName: tool, Arguments: arguments})
}

// Code runs Python that calls the tools. The session must be [InCodeMode].
func (e *Env[O]) Code(code string) envcore.Result[envcore.CodeObservation] {
	e.t.Helper()
	res, err := result[envcore.CodeObservation](e.session, engine.OpStep, envcore.CodeAction{Code: code})
	e.must("running code", err)
	return res
}

// Truncate ends the episode as a trainer does when its policy stops early. The reward is
// what ending adds. reason is the end reason, or "stopped" if it is empty.
func (e *Env[O]) Truncate(reason string) envcore.Result[envcore.Empty] {
	e.t.Helper()
	res, err := e.TryTruncate(reason)
	e.must("truncating", err)
	return res
}

// TryTruncate is Truncate for a test that expects an [*envcore.Error].
func (e *Env[O]) TryTruncate(reason string) (envcore.Result[envcore.Empty], error) {
	return result[envcore.Empty](e.session, engine.OpTruncate, wire.TruncateRequest{Reason: reason})
}

// ListTools lists the tools of the session's mode.
func (e *Env[O]) ListTools() []envcore.ToolInfo {
	e.t.Helper()
	res, err := result[envcore.ListToolsObservation](e.session, engine.OpListTools, nil)
	e.must("listing tools", err)
	return res.Observation.Tools
}

// State returns the state, with episode_id and step_count.
func (e *Env[O]) State() map[string]any {
	e.t.Helper()
	state, err := inproc.State[map[string]any](context.Background(), e.session)
	e.must("state", err)
	return state
}

// Fork returns n independent copies of the session, with the same future.
func (e *Env[O]) Fork(n int) []*Env[O] {
	e.t.Helper()
	return e.fork(n, nil)
}

// ForkWithSeeds returns a copy for each seed, from which it draws its random numbers from here on.
func (e *Env[O]) ForkWithSeeds(seeds ...uint64) []*Env[O] {
	e.t.Helper()
	return e.fork(len(seeds), seeds)
}

func (e *Env[O]) fork(n int, seeds []uint64) []*Env[O] {
	e.t.Helper()
	copies, sessions := make([]*Env[O], n), make([]*engine.Session, n)
	for i := range copies {
		copies[i] = start[O](e.t, e.kind, e.options)
		sessions[i] = copies[i].session
	}
	e.must("forking", e.session.Fork(context.Background(), sessions, seeds))
	return copies
}

func (e *Env[O]) must(what string, err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatalf("%s: %v", what, err)
	}
}

func result[O any](s *engine.Session, op engine.Op, input any) (envcore.Result[O], error) {
	return inproc.Observe[O](context.Background(), s, op, input)
}

// Package pyreward runs a user's Python reward function in long-lived workers.
// The function is trusted: it is not confined.
package pyreward

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/process"
	"github.com/gymd-dev/gymd/internal/wire"
)

//go:embed worker.py
var workerSource string

// startTimeout allows for slow imports.
const startTimeout = 2 * time.Minute

// A Config names a function and says how to run it. Every field is required.
type Config struct {
	Path, Function string

	// Interpreter is a program in PATH, or a path from Dir.
	Interpreter string

	// Dir and Env are the workers' directory, and all their variables.
	Dir string
	Env []string

	// Workers is the most calls at once. Timeout bounds each, without its wait for a worker.
	Workers int
	Timeout time.Duration

	// Logger gets what the function prints. That and its errors pass through Conceal first.
	Logger  *slog.Logger
	Conceal func(string) string
}

// A Signature has the names of a function's parameters.
type Signature struct {
	Names    []string `json:"names"`
	Required []string `json:"required"`
	TakesAny bool     `json:"takes_any"` // it has **kwargs
}

// A Function is a reward function that has loaded. It is safe for concurrent use.
type Function struct {
	Signature Signature

	config Config
	setup  []byte // has the source, so that an edit can't give later workers another reward
	group  *process.Group
	pool   process.Pool[*worker]
}

// A worker is one Python process that runs worker.py.
type worker struct {
	*process.Child
	replies *json.Decoder
	release func()
}

type reply struct {
	Signature
	Value *float64 `json:"value"`
	Bad   string   `json:"bad"`
	Error string   `json:"error"`
}

// Start loads the function in a first worker. Others start as they are needed.
func Start(ctx context.Context, config Config) (*Function, error) {
	path, err := filepath.Abs(config.Path)
	if err != nil {
		return nil, err
	}
	source, err := os.ReadFile(config.Path)
	if err != nil {
		return nil, err
	}
	f := &Function{config: config, group: process.NewGroup(errors.New("the reward is closed"))}
	f.pool.Queue = process.NewQueue("workers", config.Workers)
	f.setup, _ = json.Marshal(map[string]any{"path": path, "source": source, "function": config.Function}) // only text and bytes
	w, signature, err := f.startWorker(ctx)
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	f.Signature = signature
	f.pool.Add(w)
	return f, nil
}

// Call returns what the function makes of a JSON object of keyword arguments.
// Anything but a finite number is an error.
func (f *Function) Call(ctx context.Context, arguments json.RawMessage) (float64, error) {
	var r reply
	err := f.pool.Use(ctx, func(w *worker) (_ *worker, err error) {
		if w != nil && w.Life.Err() != nil { // it died while idle
			w.release()
			w = nil
		}
		if w == nil {
			resume := driver.Pause(ctx, startTimeout) // only load makes a call need a new worker
			w, _, err = f.startWorker(ctx)
			resume()
		}
		if err == nil {
			r, err = w.ask(ctx, arguments, f.config.Timeout)
		}
		if err != nil {
			return nil, err
		}
		return w, nil
	})
	switch {
	case err != nil:
		return 0, err
	case r.Value != nil:
		return *r.Value, nil
	case r.Bad != "":
		return 0, BadReward(r.Bad)
	}
	return 0, errors.New(f.config.Conceal(r.Error))
}

func (f *Function) startWorker(ctx context.Context) (_ *worker, _ Signature, err error) {
	w, config := new(worker), f.config
	w.release, err = f.group.Start(ctx, func(context.Context) (_ func(), err error) {
		w.Child, err = process.Start(process.Command{
			Args: []string{config.Interpreter, "-B", "-u", "-c", workerSource}, Dir: config.Dir, Env: config.Env,
			Log: func(line string) { config.Logger.Info("the reward printed", "text", config.Conceal(line)) },
		})
		return w.Close, err
	})
	if err != nil {
		return nil, Signature{}, errors.New(config.Conceal(err.Error()))
	}
	w.replies = json.NewDecoder(w.Out)
	r, err := w.ask(ctx, f.setup, startTimeout)
	if r.Error != "" {
		w.release()
		err = errors.New(config.Conceal(r.Error))
	}
	return w, r.Signature, err
}

// ask sends one request. After an error the worker is released.
func (w *worker) ask(ctx context.Context, request []byte, timeout time.Duration) (r reply, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, wire.Fault(envcore.ReasonTimeout, "it took longer than %v", timeout))
	defer cancel()
	stopWatching := context.AfterFunc(ctx, w.Kill)
	if _, err = w.In.Write(append(slices.Clip(request), '\n')); err == nil {
		err = w.replies.Decode(&r)
	}
	inTime := stopWatching()
	if inTime && err == nil {
		return r, nil
	}
	defer w.release()
	if status := w.Status(); !inTime {
		return reply{}, context.Cause(ctx)
	} else if status != nil && status.ExitStatus() != 0 {
		return reply{}, fmt.Errorf("its Python ended: %v", status)
	}
	return reply{}, fmt.Errorf("its Python ended with no reply: %w", err)
}

// Close ends the workers and the processes that they started. Calls in progress fail.
func (f *Function) Close() error {
	f.group.Close()
	return nil
}

// BadReward is the fault of a reward that returned something other than a finite number.
func BadReward(returned string) error {
	return wire.Fault(envcore.ReasonBadReward, "it returned %s, and must return a finite number", returned)
}

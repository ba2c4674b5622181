// Package pyreward runs a user's Python reward function in long-lived workers.
// The function is trusted: it is not confined.
package pyreward

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gymd-dev/gymd/envcore"
)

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
	slots  chan struct{}

	life    context.Context // ends at Close, and every worker with it
	end     context.CancelFunc
	running sync.WaitGroup

	mu   sync.Mutex
	idle []*worker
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
	f := &Function{config: config, slots: make(chan struct{}, config.Workers)}
	if f.setup, err = json.Marshal(map[string]any{"path": path, "source": source, "function": config.Function}); err != nil {
		return nil, err
	}
	f.life, f.end = context.WithCancel(context.Background())
	w, signature, err := f.newWorker(ctx)
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	f.Signature, f.idle = signature, []*worker{w}
	return f, nil
}

// Call returns what the function makes of a JSON object of keyword arguments.
// Anything but a finite number is an error.
func (f *Function) Call(ctx context.Context, arguments json.RawMessage) (float64, error) {
	select {
	case f.slots <- struct{}{}:
		defer func() { <-f.slots }()
	case <-ctx.Done():
		return 0, fmt.Errorf("all %d workers stayed busy: %w", cap(f.slots), ctx.Err())
	}
	w, err := f.take(ctx)
	if err != nil {
		return 0, err
	}
	r, err := w.ask(ctx, arguments, f.config.Timeout)
	if err != nil {
		return 0, err
	}
	f.mu.Lock()
	f.idle = append(f.idle, w)
	f.mu.Unlock()
	switch {
	case r.Value != nil:
		return *r.Value, nil
	case r.Bad != "":
		return 0, fault(envcore.ReasonBadReward, "it returned "+r.Bad+", and must return a finite number")
	}
	return 0, errors.New(f.config.Conceal(r.Error))
}

func (f *Function) take(ctx context.Context) (*worker, error) {
	f.mu.Lock()
	for len(f.idle) > 0 {
		w := f.idle[len(f.idle)-1]
		if f.idle = f.idle[:len(f.idle)-1]; !w.hasEnded() {
			f.mu.Unlock()
			return w, nil
		}
	}
	f.mu.Unlock()
	w, _, err := f.newWorker(ctx)
	return w, err
}

func (f *Function) newWorker(ctx context.Context) (*worker, Signature, error) {
	f.mu.Lock() // so that Close waits for every worker that starts
	w, err := startWorker(f.life, f.config, &f.running)
	f.mu.Unlock()
	if err != nil {
		return nil, Signature{}, errors.New(f.config.Conceal(err.Error()))
	}
	r, err := w.ask(ctx, f.setup, startTimeout)
	if err == nil && r.Error != "" {
		w.kill()
		err = errors.New(f.config.Conceal(r.Error))
	}
	return w, r.Signature, err
}

// Close ends the workers and the processes that they started. Calls in progress fail.
func (f *Function) Close() error {
	f.mu.Lock()
	f.end()
	f.mu.Unlock()
	f.running.Wait()
	return nil
}

func fault(reason, message string) error {
	return &envcore.Error{Code: envcore.CodeExecution, Reason: reason, Fault: true, Message: message}
}

// Package mathverify compares symbolic answers with Python's math-verify, in a sandbox.
//
// A process for each pair would cost several times the grading, so a few workers grade pair after
// pair. A worker gives up, and is replaced, before a pair can leave a trace in it: see grader.py. That
// pair is then graded in a process of its own, which alone decides that a limit was passed.
package mathverify

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/process"
	"github.com/gymd-dev/gymd/internal/wire"
)

// The limits have no flags, so that a pair's grade doesn't depend on a server's settings.
const (
	timeLimit   = 5 * time.Second // math-verify's own default, but by the sandbox's clock
	memoryLimit = 512 << 20
	maxWorkers  = 16
	maxKept     = 1 << 16 // grades
)

// ErrMissing matches the error of a grader that can't be had with this interpreter on this
// machine. That error's own text says why, and gives the command that installs the package.
var ErrMissing = errors.New("math-verify is not available")

// ContextKey is the key under which a step's context holds its session's [*Grader].
type ContextKey struct{}

// Equal reports whether an answer equals a reference, both bare LaTeX, and if not, why.
// An answer that passes a limit is not equal. An error is a fault, unless the caller can
// do without the grader and it is [ErrMissing].
//
// ctx is the running step's. Its clock stops meanwhile, since waiting behind other answers is no fault.
func Equal(ctx context.Context, reference, answer string) (equal bool, why string, err error) {
	g, _ := ctx.Value(ContextKey{}).(*Grader)
	if g == nil {
		g = Shared("")
	}
	defer driver.StopClock(ctx)()
	return g.Equal(ctx, reference, answer)
}

// A Grader is math-verify in one interpreter. It is safe for concurrent use.
type Grader struct {
	config sandbox.Config
	log    *slog.Logger

	workers process.Pool[envcore.Interpreter]
	alone   *process.Queue // for pairs that get a process of their own

	starting *process.Queue // has one slot, which guards the next four fields
	found    installation
	box      *sandbox.Sandbox
	missing  error
	closed   bool

	mu   sync.Mutex
	kept map[[sha256.Size]byte]*grading
}

// A grading is the work on one pair.
type grading struct {
	turn   chan struct{} // has room for one caller, and guards result
	result *grade        // nil until a caller has succeeded
}

type grade struct {
	equal bool
	why   string
}

// New returns a grader with the interpreter and tier of config. It starts no process until it is needed.
func New(config sandbox.Config, log *slog.Logger) *Grader {
	n := min(runtime.GOMAXPROCS(0), maxWorkers)
	return &Grader{
		config:   sandbox.Config{Python: config.Python, Tier: config.Tier, Timeout: timeLimit, MemoryBytes: memoryLimit},
		log:      log,
		workers:  process.Pool[envcore.Interpreter]{Queue: process.NewQueue("graders", n)},
		alone:    process.NewQueue("graders", n),
		starting: process.NewQueue("graders", 1),
		kept:     map[[sha256.Size]byte]*grading{},
	}
}

var shared sync.Map // of *Grader, by interpreter

// Shared returns the process's grader for an interpreter, or for the default one if python
// is empty. It spares each test a start. Its processes end with this one.
func Shared(python string) *Grader {
	g, _ := shared.LoadOrStore(python, New(sandbox.Config{Python: python}, slog.New(slog.DiscardHandler)))
	return g.(*Grader)
}

// Equal is the function [Equal] with this grader. It stops no step's clock.
func (g *Grader) Equal(ctx context.Context, reference, answer string) (equal bool, why string, err error) {
	box, err := g.start()
	if err != nil {
		return false, "", err
	} else if answer == reference && strings.TrimSpace(answer) != "" {
		return true, "", nil
	}
	result, err := g.gradeOnce(ctx, box, fmt.Sprintf("%+q, %+q", reference, answer)) // Python reads Go's escapes
	return result.equal, result.why, err
}

// grades holds what grader.py may print.
var grades = map[string]grade{
	"equal":      {equal: true},
	"different":  {why: "math-verify finds that it differs from the reference"},
	"unreadable": {why: "math-verify can't read it"},
}

// gradeInWorker reports false if the worker gave up or was lost.
func (g *Grader) gradeInWorker(ctx context.Context, box *sandbox.Sandbox, pair string) (result grade, ok bool) {
	_ = g.workers.Use(ctx, func(worker envcore.Interpreter) (envcore.Interpreter, error) {
		if worker == nil {
			worker = box.NewInterpreter(0)
		}
		res, err := run(ctx, worker, "grade_in_worker("+pair+")")
		result, ok = grades[res.Stdout]
		if ok = ok && err == nil && res.ExitCode == 0; !ok {
			return nil, worker.Close() // it can't fail
		}
		return worker, nil
	})
	return result, ok
}

// gradeOnce keeps recent grades. So a group of rollouts with the same answer waits
// once, and a pair that takes about as long as the limit doesn't get both grades.
// After a fault, which may only mean that a session was closed, the next caller tries again.
func (g *Grader) gradeOnce(ctx context.Context, box *sandbox.Sandbox, pair string) (_ grade, err error) {
	key := sha256.Sum256([]byte(pair))
	g.mu.Lock()
	if g.kept[key] == nil {
		if len(g.kept) == maxKept {
			clear(g.kept)
		}
		g.kept[key] = &grading{turn: make(chan struct{}, 1)}
	}
	work := g.kept[key]
	g.mu.Unlock()

	select {
	case <-ctx.Done():
		return grade{}, fault(ctx.Err())
	case work.turn <- struct{}{}:
		defer func() { <-work.turn }()
	}
	if work.result != nil {
		return *work.result, nil
	}
	result, ok := g.gradeInWorker(ctx, box, pair)
	if !ok {
		result, err = g.gradeAlone(ctx, box, pair)
	}
	if err == nil {
		work.result = &result
	}
	return result, err
}

func (g *Grader) gradeAlone(ctx context.Context, box *sandbox.Sandbox, pair string) (grade, error) {
	if err := g.alone.Acquire(ctx); err != nil {
		return grade{}, fault(err)
	}
	defer g.alone.Release()
	python := box.NewInterpreter(0)
	defer python.Close()
	res, err := run(ctx, python, "grade("+pair+")")
	if err != nil {
		return grade{}, fmt.Errorf("math-verify: %w", err)
	} else if module, ok := strings.CutPrefix(res.Stdout, "lost "); ok {
		return grade{}, fault(fmt.Errorf("%s can no longer import %.100s", box.Python(), module))
	} else if res.TimeShare >= 1 {
		return grade{why: fmt.Sprintf("math-verify did not finish with it in %v", timeLimit)}, nil
	} else if result, ok := grades[res.Stdout]; ok && res.ExitCode == 0 {
		return result, nil
	}
	return grade{why: "math-verify ran out of memory or crashed on it"}, nil
}

// run makes a cancellation an error, where the sandbox reports it as the code's own failure.
func run(ctx context.Context, python envcore.Interpreter, code string) (envcore.CodeResult, error) {
	res, err := python.Run(ctx, envcore.Program{Code: code})
	if err == nil && ctx.Err() != nil {
		err = fault(ctx.Err())
	}
	return res, err
}

func fault(err error) error {
	return wire.Fault(envcore.ReasonSandbox, "math-verify: %v", err)
}

// Close ends the grader's processes. Pairs that are still waiting get a fault.
func (g *Grader) Close() {
	g.starting.Wait()
	defer g.starting.Release()
	if g.closed = true; g.box == nil {
		return
	}
	_ = g.box.Close()                          // it can't fail
	for _, worker := range g.workers.Drain() { // a busy one is closed when its program fails
		_ = worker.Close()
	}
}

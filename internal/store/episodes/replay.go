package episodes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/internal/answer/mathverify"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/store"
)

// ReplayOptions say which episodes [Replay] runs, and on what.
type ReplayOptions struct {
	Filter      store.Filter
	Kinds       []*envcore.Kind
	StepTimeout time.Duration
	Sandbox     sandbox.Config // started only if an episode needs it
	Logger      *slog.Logger   // optional; is told of the grader

	// NewTasks is optional, and is one of Kinds. Its episodes get its task of the same prompt, in place of the stored one.
	NewTasks *envcore.Kind
}

// A Tally counts the episodes of a [Replay].
type Tally struct {
	Same, Different int
	Retasked        int // those of them that ran with a task of NewTasks

	// These were skipped.
	Faults, UnknownEnv, UnknownTask int
}

func (t Tally) String() string {
	text := fmt.Sprintf("%d the same, %d different; skipped %d with a fault and %d of unknown environments", t.Same, t.Different, t.Faults, t.UnknownEnv)
	if t.UnknownTask > 0 {
		text += fmt.Sprintf(", and %d whose prompt matches no single task of --tasks", t.UnknownTask)
	}
	return text
}

// Replay runs stored episodes again, and writes a line for the first difference in each.
func Replay(ctx context.Context, w io.Writer, r *store.Reader, opts ReplayOptions) (tally Tally, err error) {
	p := replayer{ReplayOptions: opts, grader: mathverify.New(opts.Sandbox, cmp.Or(opts.Logger, slog.New(slog.DiscardHandler)))}
	defer p.grader.Close()
	for _, kind := range opts.Kinds {
		if err := p.grader.Prepare(kind); err != nil {
			return tally, err
		}
	}
	var tasks taskFinder
	if opts.NewTasks != nil {
		tasks = newTaskFinder(opts.NewTasks.Spec().Tasks.Splits)
	}
	err = r.EachWithEntries(ctx, opts.Filter, func(e store.Episode, entries []journal.Entry) error {
		i := slices.IndexFunc(opts.Kinds, func(k *envcore.Kind) bool { return k.Name() == e.Env })
		if e.Status == store.Faulted {
			tally.Faults++
			return nil
		} else if i < 0 {
			tally.UnknownEnv++
			return nil
		}
		if opts.Kinds[i] == opts.NewTasks {
			if !tasks.retask(&entries[0]) {
				tally.UnknownTask++
				return nil
			}
			tally.Retasked++
		}
		difference, err := p.rerun(ctx, opts.Kinds[i], e, entries)
		if err != nil {
			return fmt.Errorf("episode %d: %w", e.ID, err)
		} else if difference == nil {
			tally.Same++
			return nil
		}
		tally.Different++
		env := e.Env
		if now := opts.Kinds[i].Spec().Version; now != e.Version {
			env += fmt.Sprintf(", version %q then and %q now", e.Version, now)
		}
		return printLine(w, "episode %d (%s), step %d: %s", e.ID, env, difference.Step, difference.What)
	})
	if p.box != nil {
		err = errors.Join(err, p.box.Close())
	}
	return tally, err
}

type replayer struct {
	ReplayOptions
	box    *sandbox.Sandbox
	grader *mathverify.Grader
}

func (p *replayer) rerun(ctx context.Context, kind *envcore.Kind, e store.Episode, entries []journal.Entry) (_ *engine.Difference, err error) {
	opts := engine.Options{
		MaxSteps: e.MaxSteps, Grader: p.grader, StepTimeout: p.StepTimeout, CodeMode: slices.ContainsFunc(entries, usedCodeMode),
		Logger: slog.New(slog.DiscardHandler), // a fault is reported as a difference
	}
	if err := opts.Mode.UnmarshalText([]byte(e.Mode)); err != nil {
		return nil, err
	}
	var task envcore.Task
	if opts.Mode == envcore.Simulation && jsonx.Unmarshal(entries[0].Task, &task) == nil {
		if err := p.grader.Require(kind, task); err != nil {
			return nil, err
		}
	}
	if opts.CodeMode || kind.Spec().RunsCode {
		if p.box == nil {
			if p.box, err = sandbox.New(p.Sandbox); err != nil {
				return nil, err
			}
		}
		opts.Executor = p.box
	}
	session := engine.NewSession(kind, opts)
	difference, err := session.Rerun(ctx, entries)
	return difference, errors.Join(err, session.Close())
}

// usedCodeMode reports whether a step shows that its server had code mode on, which is not stored.
func usedCodeMode(step journal.Entry) bool {
	if isToolCall(step) && functionOf(step).Name == codeTool {
		return jsonx.Text(jsonx.Member(jsonx.Member(step.Observation, "error"), "error_type")) != envcore.ToolNotFound
	}
	return isCodeAction(step)
}

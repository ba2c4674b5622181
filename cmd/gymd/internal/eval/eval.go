// Package eval measures a policy on an environment: n tasks, and k samples of each.
//
// What the policy caused is scored, whatever it was. A fault of the environment or
// of the model's endpoint has no score, is counted apart, and is tried again on resume.
package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gymd-dev/gymd/cmd/gymd/internal/agent"
	"github.com/gymd-dev/gymd/envcore"
)

const (
	maxFaultsInARow = 10

	roomPoll  = 200 * time.Millisecond
	roomTries = 50 // while this run holds no session that could make room
)

// Run plays the episodes that the results file lacks, and reports on all of them. If ctx ends
// or the faults don't stop, the report is of those that were finished. If the file can't be
// written, there is both a report and an error.
func Run(ctx context.Context, target *Target, opts Options) (*Report, error) {
	p, err := newPlan(ctx, target, opts)
	if err != nil {
		return nil, err
	}
	results, first, err := p.open(ctx, opts.Path)
	if err != nil {
		return nil, err
	}
	path, resumed := results.file.Name(), results.scored
	stopped, err := p.playAll(ctx, results, first, opts)
	if err = errors.Join(err, results.close()); err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	report := summarize(p.Settings, results.tally, opts.PassThreshold)
	if report.Episodes.Resumed = resumed; !report.Complete {
		report.Stopped = stopped
	}
	if opts.Path == "" && report.Complete {
		_ = os.Remove(path) // the report matters more
	} else {
		report.File = path
	}
	return report, err
}

// playAll returns why it stopped early, if it did. It closes first, which is nil or the first pending sample's episode.
func (p *plan) playAll(parent context.Context, results *resultsFile, first *episode, opts Options) (stopped string, err error) {
	ctx, cancel := context.WithCancel(parent)
	defer cancel()
	total, faults, faultsInARow := p.Tasks*p.Samples, 0, 0
	opts.Progress(results.scored, total, faults)
	var mu sync.Mutex
	keep := func(r record) {
		mu.Lock()
		defer mu.Unlock()
		if err != nil {
			return
		} else if err = results.append(r); err != nil {
			stopped = "the results could not be written"
			cancel()
		} else if r.Fault == nil {
			faultsInARow = 0
		} else if faults, faultsInARow = faults+1, faultsInARow+1; faultsInARow == maxFaultsInARow {
			stopped = fmt.Sprintf("%d faults in a row", maxFaultsInARow)
			cancel()
		}
		opts.Progress(results.scored+faults, total, faults)
	}

	var playing atomic.Int64
	var attempts errgroup.Group
	attempts.SetLimit(min(opts.Concurrency, cmp.Or(p.target.maxSessions, math.MaxInt)))
	for _, at := range results.pending() {
		started := first
		attempts.Go(func() error {
			// An attempt that was cut short is neither a score nor a fault: a cancelled tool looks like one that failed.
			if r := p.play(ctx, at, started, &playing); ctx.Err() == nil {
				keep(r)
			}
			return nil
		})
		if first = nil; ctx.Err() != nil {
			break
		}
	}
	_ = attempts.Wait() // keep has their errors
	if parent.Err() != nil {
		stopped = "interrupted"
	}
	return stopped, err
}

// play makes one attempt at a sample. It starts an episode if e is nil.
func (p *plan) play(ctx context.Context, at slot, e *episode, playing *atomic.Int64) record {
	r := record{slot: at, task: p.tasks[at.Task], Result: agent.Result{Stop: agent.StopError}}
	var err error
	if e == nil {
		e, err = p.target.startWithRoom(ctx, p.resetOptions(r.task), func() bool { return playing.Load() > 0 })
	}
	if err == nil {
		playing.Add(1)
		defer playing.Add(-1)
		defer e.session.Close()
		err = p.playOut(ctx, e, &r)
	}
	if _, ok := errors.AsType[*agent.ModelError](err); ok {
		r.Fault = &fault{"model", errors.Unwrap(err).Error()}
	} else if err != nil {
		r.Fault = &fault{"environment", err.Error()}
	} else {
		r.Score = &e.score
	}
	return r
}

func (p *plan) playOut(ctx context.Context, e *episode, r *record) (err error) {
	if e.style = p.style; e.style == noTools {
		e.tools = observeAndAct(p.target.actionSchema)
	} else if e.tools == nil {
		if e.tools, err = e.listTools(ctx); err != nil {
			return err
		} else if len(e.tools) == 0 {
			return errors.New("it lists no tools for this episode")
		}
	}
	policy := e.randomPolicy(hashed("policy", p.Seed, r.Task, r.Sample))
	if p.model != nil {
		policy = p.model.Start
	}
	if e.done {
		r.Stop = agent.StopEpisodeDone
	} else if r.Result, err = agent.Run(ctx, policy, agent.Job{System: p.System, Prompt: e.opening, Tools: e.tools, Toolbox: e, Limits: p.Limits}); err != nil {
		return err
	}
	if err := e.finish(ctx, r.Stop); err != nil {
		return err
	}
	if slices.ContainsFunc(slices.AppendSeq([]float64{e.Reward}, maps.Values(e.Parts)), func(v float64) bool { return math.IsInf(v, 0) }) {
		return errors.New("the rewards add up to infinity")
	}
	return nil
}

// startWithRoom waits while a server is full. OpenEnv's has one session unless it is told otherwise.
func (t *Target) startWithRoom(ctx context.Context, options map[string]any, othersPlay func() bool) (*episode, error) {
	for tries := 1; ; tries++ {
		e, err := t.start(ctx, options)
		if othersPlay() {
			tries = 0
		}
		if full, ok := errors.AsType[*envcore.Error](err); !ok || full.Code != envcore.CodeCapacity || full.Reason == envcore.ReasonBusy || tries == roomTries {
			return e, err
		}
		select {
		case <-time.After(roomPoll):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Package audit tests an environment's tasks before anything is trained on them. It grades each
// task's own reference and an empty answer as a trainer's episodes would be, and looks for duplicates.
package audit

import (
	"cmp"
	"context"
	"log/slog"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/engine"
)

// Options adjust an audit.
type Options struct {
	Session engine.Options
	Seed    uint64         // of every episode
	Reset   map[string]any // more options for every reset

	// PassThreshold is optional. Without it a reference passes with any reward above 0,
	// and an empty answer if it earns above 0 and no less than the reference.
	PassThreshold *float64

	// AlsoReads is optional, and names what the reward reads beside the answer.
	// If no reference passes, that is then not held against the tasks.
	AlsoReads string

	// Progress is optional. It is called at the start and after each task, one call at a time.
	Progress func(done, total, flawed int)
}

// A Place is what a reset takes to pick a task.
type Place struct {
	Split string `json:"split"`
	Index int    `json:"task_index"`
}

// An Auditor audits the tasks of one environment.
type Auditor struct {
	Options
	kind  *envcore.Kind
	tasks *envcore.TaskSpec
	total int
}

// New takes a kind that has tasks.
func New(kind *envcore.Kind, opts Options) *Auditor {
	opts.Session.Logger = slog.New(slog.DiscardHandler) // the report has the faults
	if opts.Progress == nil {
		opts.Progress = func(int, int, int) {}
	}
	a := &Auditor{Options: opts, kind: kind, tasks: kind.Spec().Tasks}
	for _, split := range a.tasks.Splits {
		a.total += split.Len
	}
	return a
}

// task returns the nth task of all the splits.
func (a *Auditor) task(n int) (Place, envcore.Task) {
	splits := a.tasks.Splits
	for ; n >= splits[0].Len; splits = splits[1:] {
		n -= splits[0].Len
	}
	return Place{splits[0].Name, n}, splits[0].Task(n)
}

// Run audits every task. If ctx ends, the report is of those that were graded by then.
func (a *Auditor) Run(ctx context.Context) *Report {
	r := &Report{Tasks: a.total, FailedReferences: []Attempt{}, PassingEmpties: []Attempt{}, Duplicates: a.duplicates()}
	if a.tasks.Audit == nil {
		r.Unaudited = a.kind.Name() + " doesn't say how to hand in an answer"
		return r
	}
	a.gradeAll(ctx, r)
	byPlace := func(x, y Attempt) int { return x.n - y.n }
	slices.SortFunc(r.FailedReferences, byPlace)
	slices.SortFunc(r.PassingEmpties, byPlace)

	faulted := slices.ContainsFunc(r.FailedReferences, func(at Attempt) bool { return at.Fault != "" })
	switch {
	case r.Graded == 0:
	case r.References.Count == 0 && !faulted:
		r.Unaudited = "no task has a reference to hand in"
	case a.AlsoReads != "" && len(r.FailedReferences) == r.Graded-r.WithoutReference && !faulted:
		r.Unaudited = "none passes when it is handed in alone, and the reward also reads " + a.AlsoReads
		r.FailedReferences = []Attempt{}
	}
	return r
}

// gradeAll gives each core a session, and adds each task to the report.
func (a *Auditor) gradeAll(ctx context.Context, r *Report) {
	a.Progress(0, a.total, 0)
	var next atomic.Int64
	var workers sync.WaitGroup
	var mu sync.Mutex // guards r
	for range min(runtime.GOMAXPROCS(0), cmp.Or(a.kind.Spec().MaxSessions, a.total), a.total) {
		workers.Go(func() {
			session := engine.NewSession(a.kind, a.Session)
			defer session.Close()
			for n := int(next.Add(1)) - 1; n < a.total; n = int(next.Add(1)) - 1 {
				reference, empty := a.grade(ctx, session, n)
				if ctx.Err() != nil { // a cancelled call looks like one that failed
					return
				}
				mu.Lock()
				a.judge(r, reference, empty)
				mu.Unlock()
			}
		})
	}
	workers.Wait()
}

// judge adds the attempts at one task to the report.
func (a *Auditor) judge(r *Report, reference *Attempt, empty Attempt) {
	r.Graded++
	toMatch, flawed := 0.0, false
	if reference == nil {
		r.WithoutReference++
	} else {
		r.References.add(*reference)
		if reference.Reward != nil {
			toMatch = *reference.Reward
		}
		if reference.Reward == nil || !a.passes(toMatch, 0) {
			r.FailedReferences, flawed = append(r.FailedReferences, *reference), true
		}
	}
	r.Empties.add(empty)
	if empty.Reward == nil || a.passes(*empty.Reward, toMatch) {
		r.PassingEmpties, flawed = append(r.PassingEmpties, empty), true
	}
	if flawed {
		r.flawed++
	}
	a.Progress(r.Graded, a.total, r.flawed)
}

func (a *Auditor) passes(reward, toMatch float64) bool {
	if a.PassThreshold != nil {
		return reward >= *a.PassThreshold
	}
	return reward > 0 && reward >= toMatch
}

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/gymd-dev/gymd/cmd/gymd/internal/audit"
	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/check"
	"github.com/gymd-dev/gymd/internal/cmdline/progress"
	"github.com/gymd-dev/gymd/internal/engine/inproc"
)

// listedTasks is how many tasks a finding names, where all of them would be in the way.
const listedTasks = 10

// checkAndAudit checks one kind, and audits the tasks of another, which may be the same.
// It shows the prompts first, so that a wrong column is seen before anything is waited for.
func (o *checkOptions) checkAndAudit(ctx context.Context, checked, kind *envcore.Kind, python inproc.Python) error {
	bar := progress.New(o.cmd.ErrOrStderr())
	o.audit.Session.Executor, o.audit.Session.Grader = python.Executor, python.Grader
	o.audit.Seed, o.audit.Reset = o.Seed, o.Reset
	o.audit.Progress = func(done, total, flawed int) { bar.Update(time.Now(), done, total, flawed, "with a finding") }
	auditor := audit.New(kind, o.audit)

	prompts := auditor.Prompts(ctx)
	if !o.asJSON {
		for _, prompt := range prompts {
			_ = o.print(prompt) // printing the report finds the error again
		}
	}
	bar.Note("checking the environment")
	report, err := check.RunKind(ctx, checked, python, o.Options)
	bar.Clear()
	if err != nil {
		return err
	}
	audited := auditor.Run(ctx)
	bar.Clear()
	audited.Prompts = prompts

	var unfinished error
	if ctx.Err() != nil && audited.Graded < audited.Tasks {
		unfinished = fmt.Errorf("interrupted after %d of %d tasks", audited.Graded, audited.Tasks)
		report.Stopped = unfinished.Error()
	} else if audited.Unaudited != "" {
		unfinished = errors.New("the references were not audited: " + audited.Unaudited)
	}
	limit := listedTasks
	if !o.asJSON && !progress.IsTerminal(o.cmd.OutOrStdout()) {
		limit = math.MaxInt
	}
	if repeats := audited.Repeats(limit); repeats != "" && !o.asJSON {
		_ = o.print(repeats + "\n")
	}
	report.Checks = append(report.Checks, audited.Verdicts()...)
	for _, finding := range audited.Findings(limit) {
		if !o.asJSON {
			finding.Requests = nil // one may hold a whole program
		}
		report.Findings = append(report.Findings, finding)
	}
	report.Passed = len(report.Findings) == 0 && unfinished == nil
	return cmp.Or(o.conclude(checkReport{report, audited}), unfinished)
}

package check

import (
	"encoding/json"
	"fmt"
	"strings"
)

// The names of the checks.
const (
	fitsSchema    = "schema"
	determinism   = "determinism"
	isolation     = "isolation"
	resetClears   = "reset"
	badActions    = "bad-actions"
	finiteRewards = "rewards"
	afterDone     = "after-done"
	names         = "names"
	noFaults      = "faults"
)

var allChecks = []string{fitsSchema, determinism, isolation, resetClears, badActions, finiteRewards, afterDone, names, noFaults}

// The statuses of a [Verdict].
const (
	Passed  = "passed"
	Failed  = "failed"
	Skipped = "skipped"
)

// A Report is what a run found.
type Report struct {
	Target   string    `json:"target"`
	Seed     uint64    `json:"seed"`
	Passed   bool      `json:"passed"`                  // there are no findings
	Stopped  string    `json:"stopped_early,omitempty"` // why not every episode was checked
	Checks   []Verdict `json:"checks"`
	Findings []Finding `json:"findings"`
}

// A Verdict is the outcome of one check.
type Verdict struct {
	Check  string `json:"check"`
	Status string `json:"status"`
	Reason string `json:"reason,omitempty"` // why it was skipped
}

// A Finding is one thing wrong. The reply to its last request shows it.
type Finding struct {
	Check    string    `json:"check"`
	Message  string    `json:"message"`
	Advice   string    `json:"advice,omitempty"`
	Requests []Request `json:"requests"`
}

// A Request is a message on /ws. Sessions count from 1, and open at their first request.
type Request struct {
	Session int             `json:"session"`
	Type    string          `json:"type"`
	Data    json.RawMessage `json:"data,omitempty"`
}

func (c *checker) report(stopped string) *Report {
	r := &Report{
		Target: c.target.Name, Seed: c.opts.Seed, Passed: len(c.findings) == 0, Stopped: stopped,
		Findings: append([]Finding{}, c.findings...),
	}
	for _, check := range allChecks {
		verdict := Verdict{Check: check, Status: Passed}
		if c.failed(check) {
			verdict.Status = Failed
		} else if verdict.Reason = c.whySkipped(check); verdict.Reason != "" {
			verdict.Status = Skipped
		}
		r.Checks = append(r.Checks, verdict)
	}
	return r
}

// whySkipped is empty for a check that had the chance to fail.
func (c *checker) whySkipped(check string) string {
	compares := check == isolation || check == resetClears || check == badActions
	switch {
	case check == names && !c.exercised[names]:
		return "there are no tools"
	case check == names:
		return ""
	case !c.played:
		return "no action worked: give examples"
	case compares && c.failed(determinism):
		return "episodes differ by themselves, so they can't be compared"
	case check == fitsSchema && len(c.schemas.unusable) > 0:
		return strings.Join(c.schemas.unusable, "; ")
	case c.exercised[check]:
		return ""
	case check == isolation && c.target.singleSession:
		return "there is no room for two sessions at once"
	case check == afterDone:
		return "no episode ended: give examples that end one"
	case check == finiteRewards:
		return "no step had a reward"
	}
	return "no episode got far enough"
}

// String returns the report for people.
func (r *Report) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s, seed %d\n", r.Target, r.Seed)
	count := map[string]int{}
	for _, v := range r.Checks {
		count[v.Status]++
		fmt.Fprintln(&b, strings.TrimRight(fmt.Sprintf("  %-12s %-8s %s", v.Check, v.Status, v.Reason), " "))
	}
	for _, f := range r.Findings {
		fmt.Fprintf(&b, "\n%s: %s\n", f.Check, f.Message)
		for _, req := range f.Requests {
			fmt.Fprintln(&b, " ", req)
		}
		if f.Advice != "" {
			fmt.Fprintln(&b, f.Advice)
		}
	}
	if r.Stopped != "" {
		fmt.Fprintf(&b, "\nstopped early: %s\n", r.Stopped)
	}
	fmt.Fprintf(&b, "\n%d passed, %d failed, %d skipped", count[Passed], count[Failed], count[Skipped])
	return b.String()
}

// String returns the session's number and the message, ready to send.
func (r Request) String() string {
	if r.Data == nil {
		return fmt.Sprintf(`session %d: {"type":%q}`, r.Session, r.Type)
	}
	return fmt.Sprintf(`session %d: {"type":%q,"data":%s}`, r.Session, r.Type, r.Data)
}

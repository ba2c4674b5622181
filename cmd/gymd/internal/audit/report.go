package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/internal/check"
	"github.com/gymd-dev/gymd/internal/cmdline/terminal"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// The names of the audit's checks.
const (
	references   = "references"
	emptyAnswers = "empty-answer"
	duplicates   = "duplicates"
)

// A Report is what an audit found. Its lists include the attempts that had a fault.
type Report struct {
	Tasks            int    `json:"tasks"`
	Graded           int    `json:"graded"`
	WithoutReference int    `json:"without_reference"`
	Unaudited        string `json:"unaudited,omitempty"` // why nothing can be said of the references

	References Rewards `json:"reference_rewards"`
	Empties    Rewards `json:"empty_rewards"`

	Prompts          []Prompt    `json:"prompts"`
	FailedReferences []Attempt   `json:"failed_references"`
	PassingEmpties   []Attempt   `json:"passing_empty_answers"`
	Duplicates       []Duplicate `json:"duplicates"`

	flawed int // tasks in either list of attempts
}

// Rewards sum up the attempts that had no fault.
type Rewards struct {
	Count int     `json:"count"`
	Min   float64 `json:"min"`
	Max   float64 `json:"max"`
}

func (r *Rewards) add(at Attempt) {
	if at.Reward == nil {
		return
	} else if r.Count++; r.Count == 1 {
		r.Min, r.Max = *at.Reward, *at.Reward
	}
	r.Min, r.Max = min(r.Min, *at.Reward), max(r.Max, *at.Reward)
}

func (r Rewards) String() string {
	if r.Count == 0 {
		return "no rewards"
	} else if r.Min == r.Max {
		return fmt.Sprintf("each earns %.4g", r.Min)
	}
	return fmt.Sprintf("rewards from %.4g to %.4g", r.Min, r.Max)
}

func (p Place) String() string { return fmt.Sprintf("%s[%d]", p.Split, p.Index) }

// Verdicts returns the audit as three more checks.
func (r *Report) Verdicts() []check.Verdict {
	verdict := func(name string, flaws int, reason, whySkipped string) check.Verdict {
		if r.Graded == 0 && name != duplicates {
			whySkipped = cmp.Or(r.Unaudited, "no task was graded")
		}
		if flaws > 0 {
			return check.Verdict{Check: name, Status: check.Failed, Reason: reason}
		} else if whySkipped != "" {
			return check.Verdict{Check: name, Status: check.Skipped, Reason: whySkipped}
		}
		return check.Verdict{Check: name, Status: check.Passed, Reason: reason}
	}
	handedIn := r.Graded - r.WithoutReference
	ofReferences := fmt.Sprintf("%d of %d pass; %v", handedIn-len(r.FailedReferences), handedIn, r.References) + faultsIn(r.FailedReferences)
	if r.WithoutReference > 0 {
		ofReferences += fmt.Sprintf("; %d more have no reference", r.WithoutReference)
	}
	ofEmpties := fmt.Sprintf("%d of %d are turned down; %v", r.Graded-len(r.PassingEmpties), r.Graded, r.Empties) + faultsIn(r.PassingEmpties)
	across := len(r.duplicatesThat(true))
	ofDuplicates := fmt.Sprintf("%d across splits and %d within one, among %d tasks", across, len(r.Duplicates)-across, r.Tasks)
	if len(r.Duplicates) == 0 {
		ofDuplicates = fmt.Sprintf("none among %d tasks", r.Tasks)
	}
	return []check.Verdict{
		verdict(references, len(r.FailedReferences), ofReferences, r.Unaudited),
		verdict(emptyAnswers, len(r.PassingEmpties), ofEmpties, ""),
		verdict(duplicates, across, ofDuplicates, ""),
	}
}

func faultsIn(attempts []Attempt) string {
	if faults := slices.DeleteFunc(slices.Clone(attempts), func(at Attempt) bool { return at.Fault == "" }); len(faults) > 0 {
		return fmt.Sprintf("; %d with a fault", len(faults))
	}
	return ""
}

// Findings returns one for each check that failed. Its message lists at most limit
// tasks, and its requests show the first.
func (r *Report) Findings(limit int) (findings []check.Finding) {
	if list := r.FailedReferences; len(list) > 0 {
		findings = append(findings, check.Finding{Check: references, Requests: list[0].requests,
			Message: listOf("these tasks don't pay their own reference", list, limit)})
	}
	if list := r.PassingEmpties; len(list) > 0 {
		findings = append(findings, check.Finding{Check: emptyAnswers, Requests: list[0].requests,
			Message: listOf("on these tasks an empty answer passes, or causes a fault", list, limit)})
	}
	if list := r.duplicatesThat(true); len(list) > 0 {
		findings = append(findings, check.Finding{Check: duplicates, Requests: []check.Request{},
			Message: listOf("these tasks leak from one split to another", list, limit)})
	}
	return findings
}

// Repeats lists at most limit of the duplicates that stay within a split, or is empty.
// They are no finding: published data sets have them, and some repeat their rows on purpose.
func (r *Report) Repeats(limit int) string {
	if list := r.duplicatesThat(false); len(list) > 0 {
		return listOf("note: these tasks have the same prompt, within one split", list, limit)
	}
	return ""
}

func (r *Report) duplicatesThat(crossSplits bool) []Duplicate {
	return slices.DeleteFunc(slices.Clone(r.Duplicates), func(d Duplicate) bool { return d.AcrossSplits != crossSplits })
}

func listOf[T fmt.Stringer](title string, items []T, limit int) string {
	lines := []string{title}
	for _, item := range items[:min(len(items), limit)] {
		lines = append(lines, "  "+item.String())
	}
	if len(items) > limit {
		lines = append(lines, fmt.Sprintf("  and %d more, which --json lists", len(items)-limit))
	}
	return strings.Join(lines, "\n")
}

// String returns the attempt for people.
func (at Attempt) String() string {
	outcome := "has a fault"
	if at.Reward != nil {
		outcome = fmt.Sprintf("earns %.4g", *at.Reward)
	}
	text := fmt.Sprintf("%v %s: %s", at.Place, outcome, excerpt(at.question))
	detail := func(name, value string) {
		if value != "" {
			text += fmt.Sprintf("\n      %s: %s", terminal.Line(name), terminal.Line(shorten(oneLine(value), 240)))
		}
	}
	detail("answer", shorten(oneLine(at.Answer), 84))
	detail("fault", at.Fault)
	detail("error", at.Error)
	for _, name := range slices.Sorted(maps.Keys(at.Metadata)) {
		if parts, _ := at.Metadata[name].(map[string]any); name == "end_reason" || name == "reward_weights" || (name == "reward_components" && len(parts) == 1) {
			continue // it would say the same of every task
		}
		value, _ := jsonx.Marshal(at.Metadata[name]) // it was JSON
		detail(name, jsonx.Text(value))
	}
	return text
}

// String returns the duplicate for people.
func (d Duplicate) String() string {
	const limit = 6
	var parts []string
	for _, place := range d.Tasks[:min(len(d.Tasks), limit)] {
		parts = append(parts, place.String())
	}
	if len(d.Tasks) > limit {
		parts = append(parts, fmt.Sprintf("%d more", len(d.Tasks)-limit))
	}
	text := strings.Join(parts, " = ")
	if d.AcrossSplits {
		text += ", across splits"
	}
	if d.AnswersDiffer {
		text += ", with different answers"
	}
	return text + ": " + excerpt(d.question)
}

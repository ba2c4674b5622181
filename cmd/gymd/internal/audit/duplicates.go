package audit

import (
	"crypto/sha256"
	"maps"
	"slices"
	"strings"
)

// A Duplicate is a prompt that several tasks have, apart from white space.
type Duplicate struct {
	Prompt string  `json:"prompt"`
	Tasks  []Place `json:"tasks"`

	AcrossSplits  bool `json:"across_splits"`
	AnswersDiffer bool `json:"answers_differ"` // or any other field does, such as the tests

	question string // see questionOf
}

// duplicates returns them in the order of their first tasks.
func (a *Auditor) duplicates() []Duplicate {
	firsts, groups := make(map[[16]byte]int, a.total), map[int]*Duplicate{}
	for n := range a.total {
		place, task := a.task(n)
		sum := sha256.Sum256([]byte(oneLine(task.Prompt)))
		first, seen := firsts[[16]byte(sum[:])]
		if !seen {
			firsts[[16]byte(sum[:])] = n
			continue
		}
		firstPlace, original := a.task(first)
		d := groups[first]
		if d == nil {
			d = &Duplicate{Prompt: original.Prompt, Tasks: []Place{firstPlace}, question: questionOf(original)}
			groups[first] = d
		}
		d.Tasks = append(d.Tasks, place)
		d.AcrossSplits = d.AcrossSplits || place.Split != firstPlace.Split
		d.AnswersDiffer = d.AnswersDiffer || task.Answer != original.Answer || !maps.Equal(task.Fields, original.Fields)
	}
	all := []Duplicate{}
	for _, first := range slices.Sorted(maps.Keys(groups)) {
		all = append(all, *groups[first])
	}
	return all
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

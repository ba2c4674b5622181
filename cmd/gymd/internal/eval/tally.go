package eval

import (
	"cmp"
	"errors"
	"slices"

	"github.com/gymd-dev/gymd/cmd/gymd/internal/agent"
)

// A tally holds the latest attempt at each sample, by task and sample, so that
// no figure depends on the order in which episodes ended.
type tally struct {
	samples [][]sample
	scored  int
	wasted  agent.Usage // by attempts that ended in a fault
}

type sample struct {
	score  *score
	fault  *fault
	faults int // attempts that ended in one
	usage  agent.Usage
	model  string
}

func newTally(s Settings) *tally {
	t := &tally{samples: make([][]sample, s.Tasks)}
	for i := range t.samples {
		t.samples[i] = make([]sample, s.Samples)
	}
	return t
}

func (t *tally) add(r record) error {
	if r.Task < 0 || r.Task >= len(t.samples) || r.Sample < 0 || r.Sample >= len(t.samples[r.Task]) {
		return errors.New("the run has no such task or sample")
	}
	s := &t.samples[r.Task][r.Sample]
	switch {
	case (r.Score == nil) == (r.Fault == nil):
		return errors.New("it must have a score or a fault")
	case s.score != nil:
		return errors.New("its sample was scored before")
	case r.Fault != nil:
		s.fault, s.faults = r.Fault, s.faults+1
		t.wasted.Add(r.Usage)
	default:
		s.score, s.fault, s.usage, s.model = r.Score, nil, r.Usage, r.Model
		s.score.missedImages = r.MissedImages()
		t.scored++
	}
	return nil
}

// pending lists the samples with no score. Each task's first comes before any second, and those
// with the most faults come last, so that a few that always fail can't keep the others from a try.
func (t *tally) pending() (slots []slot) {
	for i, samples := range t.samples {
		for j, s := range samples {
			if s.score == nil {
				slots = append(slots, slot{i, j})
			}
		}
	}
	slices.SortStableFunc(slots, func(a, b slot) int {
		return cmp.Or(t.samples[a.Task][a.Sample].faults-t.samples[b.Task][b.Sample].faults, a.Sample-b.Sample)
	})
	return slots
}

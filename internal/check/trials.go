package check

import (
	"slices"

	"github.com/gymd-dev/gymd/internal/wire"
)

// trials returns scripts that play an episode in session 1, close it, and play it again
// in session 2: first undisturbed, and then with one disturbance each.
func (c *checker) trials(played episode) []script {
	var first []line
	var again, crowded, abused []line
	replay := func(l line) {
		l.twin = len(first) + 1
		first = append(first, l)
		again, crowded, abused = append(again, l.in(2)), append(crowded, l.in(2)), append(abused, l.in(2))
	}
	other := c.resetLine()
	earlier := []line{other.in(2)}

	replay(played.reset)
	crowded = append(crowded, other.in(3))
	replay(stateLine)
	for _, step := range played.steps {
		if step.bad {
			abused = append(abused, step.in(2))
			continue
		}
		if len(c.malformed) > 0 {
			abused = append(abused, badLine(pick(c.rand, c.malformed)).in(2))
		}
		earlier, crowded = append(earlier, step.in(2)), append(crowded, step.in(3))
		replay(step)
		replay(stateLine)
	}
	if len(played.steps) > 0 && played.steps[len(played.steps)-1].bad {
		replay(stateLine)
	}

	after := func(lines ...[]line) []line { return slices.Concat(first, []line{closeLine}, slices.Concat(lines...)) }
	// Under the same seed the earlier episode reaches its end, and under another it leaves other traces.
	repeated := append([]line{played.reset.in(2)}, earlier[1:]...)
	return []script{
		{determinism, after(again)},
		{resetClears, after(earlier, again)},
		{resetClears, after(repeated, again)},
		{isolation, after(crowded)},
		{badActions, after(abused)},
	}
}

// undisturbed returns a trial without its disturbance.
func (s script) undisturbed() script {
	return script{determinism, slices.DeleteFunc(slices.Clone(s.lines), func(l line) bool {
		return l.twin == 0 && l.Type != wire.TypeClose
	})}
}

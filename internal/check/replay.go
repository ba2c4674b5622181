package check

import (
	"slices"

	"github.com/gymd-dev/gymd/internal/wire"
)

// replayScripts returns scripts that play an episode in session 1, close it, and play it again
// in session 2: first undisturbed, and then with one disturbance each.
func (c *checker) replayScripts(played episode) []script {
	var first []line
	var again, interleaved, withBadActions []line
	repeat := func(l line) {
		l.pair = len(first) + 1
		first = append(first, l)
		again, interleaved, withBadActions = append(again, l.in(2)), append(interleaved, l.in(2)), append(withBadActions, l.in(2))
	}
	other := c.resetLine()
	earlier := []line{other.in(2)}

	repeat(played.reset)
	interleaved = append(interleaved, other.in(3))
	repeat(stateLine)
	for _, step := range played.steps {
		if step.bad {
			withBadActions = append(withBadActions, step.in(2))
			continue
		}
		if len(c.knownBad) > 0 {
			withBadActions = append(withBadActions, badLine(pick(c.rand, c.knownBad)).in(2))
		}
		earlier, interleaved = append(earlier, step.in(2)), append(interleaved, step.in(3))
		repeat(step)
		repeat(stateLine)
	}
	if len(played.steps) > 0 && played.steps[len(played.steps)-1].bad {
		repeat(stateLine)
	}

	after := func(lines ...[]line) []line { return slices.Concat(first, []line{closeLine}, slices.Concat(lines...)) }
	// The earlier episode is tried with both seeds: with the same one it reaches its end,
	// and with another it leaves different state behind.
	repeated := append([]line{played.reset.in(2)}, earlier[1:]...)
	return []script{
		{determinism, after(again)},
		{resetClears, after(earlier, again)},
		{resetClears, after(repeated, again)},
		{isolation, after(interleaved)},
		{badActions, after(withBadActions)},
	}
}

// undisturbed returns a replay script without its disturbance.
func (s script) undisturbed() script {
	return script{determinism, slices.DeleteFunc(slices.Clone(s.lines), func(l line) bool {
		return l.pair == 0 && l.Type != wire.TypeClose
	})}
}

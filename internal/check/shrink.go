package check

import (
	"context"
	"slices"

	"github.com/gymd-dev/gymd/internal/wire"
)

// shrink is delta debugging: it drops ever smaller runs of requests while the violation stays.
// It takes a quarter of the run's time at most, and then returns the shortest trace so far.
func (c *checker) shrink(ctx context.Context, t *trace, v violation) (*trace, violation) {
	ctx, cancel := context.WithTimeout(ctx, c.opts.Timeout/4)
	defer cancel()
	best := t.upTo(v.at)
	if v.topic != repliesDiffer {
		best = best.unpaired()
	}
	for size := len(best.lines); expired(ctx) == nil; size = max(size/2, 1) {
		shrunk := false
		for start := 0; start < len(best.lines) && expired(ctx) == nil; {
			if candidate, ok := best.without(start, size); ok {
				if shorter, again, ok := c.reproduce(ctx, candidate, v.findingKey); ok {
					t, v, best, shrunk = shorter, again, shorter.upTo(again.at), true
					continue
				}
			}
			start += size
		}
		if size == 1 && !shrunk {
			break
		}
	}
	return t, v
}

// reproduce reports whether a script shows a violation with the given key.
func (c *checker) reproduce(ctx context.Context, s script, key findingKey) (*trace, violation, bool) {
	tries := 1
	if key.check == determinism {
		tries = retries
	}
	for range tries {
		t, err := c.run(ctx, s)
		if err != nil {
			break
		}
		for _, v := range c.inspect(t) {
			if v.findingKey == key {
				return t, v, true
			}
		}
	}
	return nil, violation{}, false
}

func (s script) upTo(last int) script { return script{s.check, s.lines[:last+1]} }

// unpaired lets each line be dropped by itself, for a violation that needs no comparison.
func (s script) unpaired() script {
	lines := slices.Clone(s.lines)
	for i := range lines {
		lines[i].pair = 0
	}
	return script{lines: lines}
}

// without drops n lines from start on, and those paired with them. It keeps a replay's structure:
// the resets that are compared, and the close between them. It fails if nothing was
// dropped, or if a session would begin with no seed.
func (s script) without(start, n int) (script, bool) {
	dropped := s.lines[start:min(start+n, len(s.lines))]
	shorter := script{check: s.check}
	begun := map[int]bool{}
	for i, l := range s.lines {
		essential := (l.Type == wire.TypeClose && s.check != "") || (l.Type == wire.TypeReset && l.pair != 0)
		hit := i >= start && i < start+n || l.pair != 0 && slices.ContainsFunc(dropped, func(d line) bool { return d.pair == l.pair })
		if hit && !essential {
			continue
		}
		if !begun[l.Session] && l.Type != wire.TypeReset {
			return script{}, false
		}
		begun[l.Session] = true
		shorter.lines = append(shorter.lines, l)
	}
	return shorter, len(shorter.lines) > 0 && len(shorter.lines) < len(s.lines)
}

package hosted

import (
	"context"
	"time"

	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/process"
)

// The bounds of the time between two looks at a slow process. A quick reply needs none.
const (
	minTick = 10 * time.Millisecond
	maxTick = time.Second
)

// A meter lets a step's clock run only for as long as its process has run or slept, so that waiting for a core
// causes no timeout. That is known only afterwards, so the clock stops for a tick whenever it has got ahead.
type meter struct {
	child  *process.Fork
	began  time.Time
	looked time.Time
	last   process.Usage
	owed   time.Duration // what the process has used, less what the clock has counted
	resume func()        // set while the clock is stopped
}

// tick starts or stops the clock, and returns when to look again.
func (m *meter) tick(ctx context.Context) time.Time {
	now, usage := time.Now(), m.child.Usage()
	if m.began.IsZero() {
		m.began = now
	} else {
		passed := now.Sub(m.looked)
		if m.owed += usage.Since(m.last, passed); m.resume == nil {
			m.owed -= passed
		}
	}
	m.looked, m.last = now, usage
	m.stop()
	next := min(now.Sub(m.began)/2, maxTick)
	if deadline, ok := ctx.Deadline(); ok {
		next = min(next, deadline.Sub(now)/4)
	}
	if m.owed <= 0 {
		m.resume = driver.Pause(ctx, forkTimeout)
	}
	return now.Add(max(next, minTick))
}

// stop leaves the clock running.
func (m *meter) stop() {
	if m.resume != nil {
		m.resume()
		m.resume = nil
	}
}

package eval

import (
	"fmt"
	"io"
	"strings"
	"time"
)

// Progress counts a run's episodes. Scored includes Resumed.
type Progress struct{ Total, Resumed, Scored, Faults int }

// A Bar draws progress on one line of a terminal.
type Bar struct {
	Terminal     io.Writer
	began, drawn time.Time
}

// Update redraws the bar, at most ten times a second.
func (b *Bar) Update(p Progress) {
	now := time.Now()
	if b.began.IsZero() {
		b.began = now
	} else if now.Sub(b.drawn) < 100*time.Millisecond {
		return
	}
	b.drawn = now
	const width = 24
	done := p.Scored + p.Faults
	line := fmt.Sprintf("[%-*s] %d/%d", width, strings.Repeat("=", width*done/p.Total), done, p.Total)
	if p.Faults > 0 {
		line += fmt.Sprintf(", %d with a fault", p.Faults)
	}
	if played := done - p.Resumed; played > 0 {
		line += fmt.Sprintf(", %v left", (now.Sub(b.began) / time.Duration(played) * time.Duration(p.Total-done)).Round(time.Second))
	}
	b.draw(line)
}

// Clear removes the bar, if it was drawn.
func (b *Bar) Clear() {
	if !b.began.IsZero() {
		b.draw("")
	}
}

func (b *Bar) draw(line string) {
	_, _ = io.WriteString(b.Terminal, "\r\x1b[K"+line) // the run matters more than its bar
}

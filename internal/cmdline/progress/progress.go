// Package progress draws a progress bar.
package progress

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/mattn/go-isatty"
)

// A Bar redraws one line of a terminal. To a pipe or a file it writes a plain line now and then.
type Bar struct {
	Unit string // follows the counts, such as " MB"

	out          io.Writer
	terminal     bool
	began, drawn time.Time
	doneBefore   int
}

// New returns a bar that draws on out.
func New(out io.Writer) *Bar {
	return &Bar{out: out, terminal: IsTerminal(out)}
}

// IsTerminal reports whether w is a terminal that can redraw a line.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && isatty.IsTerminal(file.Fd()) && os.Getenv("TERM") != "dumb"
}

// Update shows that done of total are done, of which bad have the named trouble.
// The time left is judged by what was done since the first update.
func (b *Bar) Update(now time.Time, done, total, bad int, trouble string) {
	pause := 30 * time.Second
	if b.terminal {
		pause = 100 * time.Millisecond
	}
	if b.began.IsZero() {
		if b.began, b.drawn, b.doneBefore = now, now, done; !b.terminal {
			return
		}
	} else if now.Sub(b.drawn) < pause {
		return
	}
	b.drawn = now
	const width = 24
	line := fmt.Sprintf("[%-*s] %d/%d%s", width, strings.Repeat("=", width*done/total), done, total, b.Unit)
	if bad > 0 {
		line += fmt.Sprintf(", %d %s", bad, trouble)
	}
	if since := done - b.doneBefore; since > 0 {
		line += fmt.Sprintf(", %v left", (now.Sub(b.began) / time.Duration(since) * time.Duration(total-done)).Round(time.Second))
	}
	b.draw(line)
}

// Note puts text in the bar's place, on a terminal only.
func (b *Bar) Note(text string) {
	if b.terminal {
		b.draw(text)
	}
}

// Clear removes the bar from a terminal.
func (b *Bar) Clear() { b.Note("") }

func (b *Bar) draw(line string) {
	format := "%s\n"
	if b.terminal {
		format = "\r\x1b[K%s"
	}
	_, _ = fmt.Fprintf(b.out, format, line) // the run matters more than its bar
}

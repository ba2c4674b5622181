package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/mattn/go-isatty"
)

// A progressBar redraws one line of a terminal. To a pipe or a file it writes a plain line now and then.
type progressBar struct {
	out          io.Writer
	terminal     bool
	began, drawn time.Time
	doneBefore   int
}

func newProgressBar(out io.Writer) *progressBar {
	return &progressBar{out: out, terminal: isTerminal(out)}
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && isatty.IsTerminal(file.Fd()) && os.Getenv("TERM") != "dumb"
}

// update shows that done of total are done, of which bad have the named trouble.
// The time left is judged by what was done since the first update.
func (b *progressBar) update(now time.Time, done, total, bad int, trouble string) {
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
	line := fmt.Sprintf("[%-*s] %d/%d", width, strings.Repeat("=", width*done/total), done, total)
	if bad > 0 {
		line += fmt.Sprintf(", %d %s", bad, trouble)
	}
	if since := done - b.doneBefore; since > 0 {
		line += fmt.Sprintf(", %v left", (now.Sub(b.began) / time.Duration(since) * time.Duration(total-done)).Round(time.Second))
	}
	b.draw(line)
}

// note puts text in the bar's place, on a terminal only.
func (b *progressBar) note(text string) {
	if b.terminal {
		b.draw(text)
	}
}

func (b *progressBar) clear() { b.note("") }

func (b *progressBar) draw(line string) {
	format := "%s\n"
	if b.terminal {
		format = "\r\x1b[K%s"
	}
	_, _ = fmt.Fprintf(b.out, format, line) // the run matters more than its bar
}

package agent

import (
	"fmt"

	"github.com/gymd-dev/gymd/internal/cmdline/terminal"
)

// String shows the call and the start of its output, on one line.
func (c Call) String() string {
	return terminal.Line(fmt.Sprintf("%s %s -> %s", shortened(c.Tool), shortened(c.Arguments), shortened(c.Output)))
}

func shortened(text string) string {
	if start := fmt.Sprintf("%.200s", text); len(start) < len(text) {
		return start + "..."
	}
	return text
}

// String gives the counts, or says that the endpoint gave none.
func (u Usage) String() string {
	switch {
	case u == Usage{}:
		return "not reported"
	case u.Reasoning > 0:
		return fmt.Sprintf("%d in, %d out (%d of them reasoning)", u.Input, u.Output, u.Reasoning)
	}
	return fmt.Sprintf("%d in, %d out", u.Input, u.Output)
}

// Summary says on one line why the run stopped and what it took.
func (r Result) Summary() string {
	summary := fmt.Sprintf("stop: %s; rounds: %d; tool calls: %d; tokens: %v", r.Stop, len(r.Trace), r.ToolCalls, r.Usage)
	if r.MissedImages() {
		summary += "; some images were not shown to the model"
	}
	return summary
}

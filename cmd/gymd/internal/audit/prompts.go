package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/cmdline/terminal"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
)

// A Prompt is how a task's episode opens for the model.
type Prompt struct {
	Place
	Messages []envcore.Message `json:"messages"`
	Answer   string            `json:"answer,omitempty"` // which the model doesn't see
}

// Prompts resets to the first, the middle and the last task.
// It leaves out one whose reset fails, which [Auditor.Run] lists.
func (a *Auditor) Prompts(ctx context.Context) []Prompt {
	session := engine.NewSession(a.kind, a.Session)
	defer session.Close()
	prompts := []Prompt{}
	for _, n := range slices.Compact([]int{0, a.total / 2, a.total - 1}) {
		place, task := a.task(n)
		var at Attempt
		if res, err := at.send(ctx, session, engine.OpReset, "reset", a.resetOptions(place)); err == nil {
			metadata, _ := jsonx.Marshal(res.Metadata) // it was JSON
			prompts = append(prompts, Prompt{place, wire.OpeningChat(metadata, res.Observation), task.Answer})
		}
	}
	return prompts
}

// String returns the prompt for people.
func (p Prompt) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%v, as the model sees it\n", p.Place)
	for _, m := range p.Messages {
		label := terminal.Line(m.Role)
		for line := range strings.SplitSeq(terminal.Text(shorten(strings.TrimRight(m.Content, "\n"), 1200)), "\n") {
			fmt.Fprintln(&b, strings.TrimRight(fmt.Sprintf("  %9s | %s", label, line), " "))
			label = ""
		}
	}
	if p.Answer != "" {
		fmt.Fprintf(&b, "  hidden answer: %s\n", excerpt(p.Answer))
	}
	return b.String()
}

// questionOf returns the part of a prompt that tells it from others: of a chat, the user's last turn.
func questionOf(task envcore.Task) string {
	for _, m := range slices.Backward(task.Messages) {
		if m.Role == "user" {
			return m.Content
		}
	}
	return task.Prompt
}

// shorten cuts the middle, since choices, instructions and final answers stand at the end.
func shorten(text string, limit int) string {
	runes := []rune(text)
	if len(runes) <= limit {
		return text
	}
	return string(runes[:limit*2/3]) + " [...] " + string(runes[len(runes)-limit/3:])
}

func excerpt(text string) string { return terminal.Line(shorten(oneLine(text), 84)) }

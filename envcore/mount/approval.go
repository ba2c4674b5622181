package mount

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
)

// An Approval says which tools need approval, like require_approval in OpenAI's Responses API. The zero
// value means all. With only Always, those do. With Never, all the others do, and any that are in Always too.
type Approval struct {
	Always, Never *Filter
}

func (a *Approval) covers(t *tool) bool {
	if a == nil {
		return false
	}
	return a.Always.selects(t) || ((a.Always == nil || a.Never != nil) && !a.Never.selects(t))
}

// An Approver decides whether a call may go ahead. Episodes ask it concurrently, and a replay asks again.
// It must return when ctx ends. A refusal is an observation, and an error is a fault.
//
// The step's clock stands still while it decides, though a client's own time limit does not.
// No answer within [Options.ApprovalTimeout] counts as a refusal, and is logged.
type Approver func(ctx context.Context, request ApprovalRequest) (approved bool, err error)

// An ApprovalRequest is a call that waits for approval.
type ApprovalRequest struct {
	Label     string
	Tool      string          // the server's own name for it
	Arguments json.RawMessage // a model's text, exactly as the server would get it; it must not be changed
}

func (m *Mount) approve(ctx context.Context, t *tool, arguments []byte) error {
	defer driver.Pause(ctx, m.opts.ApprovalTimeout)()
	asking, cancel := context.WithTimeout(ctx, m.opts.ApprovalTimeout)
	defer cancel()
	approved, err := m.opts.Approver(asking, ApprovalRequest{Label: t.server.Label, Tool: t.Name, Arguments: arguments})
	switch {
	case ctx.Err() != nil:
		return envcore.Fault(fmt.Errorf("waiting for approval: %w", ctx.Err()))
	case asking.Err() != nil:
		m.opts.Logger.Warn("a call was refused because nobody approved it in time", "server", t.server.Label, "tool", t.Name, "waited", m.opts.ApprovalTimeout)
		return &envcore.ToolError{Type: envcore.ToolTimeout, Message: "the call needs approval and got none in time, so it was not made"}
	case err != nil:
		return envcore.Fault(fmt.Errorf("asking for approval: %w", err))
	case !approved:
		return &envcore.ToolError{Type: envcore.ToolExecutionError, Message: "approval was denied, so the call was not made"}
	}
	return nil
}

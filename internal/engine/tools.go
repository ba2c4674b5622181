package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
)

// callTool runs a tool, and makes an observation of its result or its failure. The error is a fault.
func (c *call) callTool(action driver.Action) (res driver.Result, err error) {
	s := c.session
	var ctx context.Context = c.context()
	if c.exchange != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(c.exchange.client, cancel)()
		action.Exchange = &c.exchange.Exchange
	}
	if action.Tool == codeToolName && s.offersCodeTool() && c.nested.depth == 0 {
		res.ToolCall = &driver.ToolCall{Name: action.Tool}
		res.ToolCall.Result, err = c.callCodeTool(ctx, action.JSON.Text)
	} else {
		res, err = s.router.Step(ctx, c.instance.Instance, action)
	}
	if c.isFault(err) {
		return res, asFault(err)
	} else if err != nil {
		res.ToolCall.Error, c.acted = toolErrorFrom(err), false
	}
	if c.nested.inCodeStep() {
		return res, nil // the transforms have run on each of its calls
	}
	return s.router.Transform(c.context(), res)
}

// isFault reports whether a tool's error is the infrastructure's. The client's own
// cancellation is not, even if the tool has marked it.
func (c *call) isFault(err error) bool {
	return holdsFault(err) && (c.exchange == nil || c.exchange.client.Err() == nil || !errors.Is(err, context.Canceled))
}

// toolErrorFrom classifies by the error's type, never by its wording.
func toolErrorFrom(err error) *driver.ToolError {
	if holdsFault(err) {
		return &driver.ToolError{Type: envcore.ToolExecutionError, Message: "the call was cancelled"}
	}
	if e, ok := errors.AsType[*envcore.ToolError](err); ok && slices.Contains([]string{envcore.ToolNotFound, envcore.ToolInvalidArgs, envcore.ToolTimeout}, e.Type) {
		return &driver.ToolError{Type: e.Type, Message: e.Message}
	}
	e := &driver.ToolError{Type: envcore.ToolExecutionError, Message: err.Error()}
	var timeout interface{ Timeout() bool }
	if refusal(err) != nil {
		e.Type = envcore.ToolInvalidArgs
	} else if errors.Is(err, context.DeadlineExceeded) || (errors.As(err, &timeout) && timeout.Timeout()) {
		e.Type = envcore.ToolTimeout
	}
	return e
}

const (
	restartNotice = "The last episode had ended, so this call started a new one."
	endNotice     = "The episode has ended. The next call starts a new one."
)

// announce tells a production agent, who sees no done flag, where episodes start and end.
func announce(call *driver.ToolCall, restarted, ended bool) {
	note := func(key, text string) {
		if call.Error != nil {
			call.Error.Message += "\n" + text
		} else if r := call.Result; r != nil {
			meta := map[string]any{key: true}
			maps.Copy(meta, r.Meta)
			r.Meta, r.Content = meta, append(slices.Clip(r.Content), &mcp.TextContent{Text: text})
		}
	}
	if restarted {
		note(metaStarted, restartNotice)
	}
	if ended {
		note(metaEnded, endNotice)
	}
}

func (c *call) listTools() (Outcome, error) {
	tools, err := c.ownTools()
	if err != nil {
		return Outcome{}, err
	}
	if c.session.offersCodeTool() {
		tools = append(tools, codeTool(tools))
	}
	out := Outcome{Done: c.episode.done, Tools: tools}
	var listing envcore.ListToolsObservation
	if listing.Tools, err = wire.ToolInfos(tools); err != nil {
		return Outcome{}, wire.Fault(envcore.ReasonEncoding, "%v", err)
	}
	if out.encoded, err = jsonx.Marshal(listing); err != nil {
		return Outcome{}, wire.Fault(envcore.ReasonEncoding, "the tools have no JSON form: %v", err)
	}
	return out, nil
}

// ownTools lists the environment's tools, as its middleware shows them.
func (c *call) ownTools() ([]*mcp.Tool, error) {
	res, err := c.session.router.Step(c.context(), nil, driver.Action{Type: driver.ListTools})
	if err != nil {
		return nil, asFault(fmt.Errorf("listing the tools: %w", err))
	}
	return c.session.withoutForbidden(res.Tools), nil
}

// withoutForbidden drops tools that were added straight to the MCP server under a
// name that registration would have refused. The SDK has no hook to refuse them.
func (s *Session) withoutForbidden(tools []*mcp.Tool) []*mcp.Tool {
	return slices.DeleteFunc(slices.Clone(tools), func(tool *mcp.Tool) bool {
		err := driver.CheckToolNames(tool.Name)
		if err != nil {
			s.log().Error("removed a tool", "error", err)
			s.router.Server().RemoveTools(tool.Name)
		}
		return err != nil
	})
}

package hosted

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// A tool is one of a Python MCPEnvironment's.
type tool struct {
	Listing mcp.Tool      `json:"listing"`
	Mode    *envcore.Mode `json:"mode"` // nil for both
}

// A toolOutcome has a result in MCP's form, or else an error.
type toolOutcome struct {
	Result  json.RawMessage    `json:"result"`
	Wrapped bool               `json:"wrapped"` // the tool's value is under "result" in the structured content
	Error   *envcore.ToolError `json:"error"`
}

func (h *Host) toolDefs() (defs []envcore.ToolDef) {
	for _, t := range h.about.Tools {
		def := engine.DefineTool(driver.Tool{Tool: t.Listing, Run: t.call})
		if t.Mode != nil {
			envcore.Only(*t.Mode)(&def)
		}
		defs = append(defs, def)
	}
	return defs
}

// passUnlistedCalls lets the class's step see the call of a tool that it has not listed,
// since it may charge for one, or have added the tool since.
func (h *Host) passUnlistedCalls(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		res, unknown := next(ctx, method, req)
		call, _ := req.(*mcp.CallToolRequest)
		step, _ := ctx.Value(driver.StepKey{}).(driver.Step)
		if unknown == nil || call == nil || step == nil || slices.ContainsFunc(h.about.Tools, func(t tool) bool { return t.Listing.Name == call.Params.Name }) {
			return res, unknown
		}
		reply, err := tool{Listing: mcp.Tool{Name: call.Params.Name}}.call(ctx, jsonx.Value{Text: call.Params.Arguments})
		if failure, ok := errors.AsType[*envcore.ToolError](err); ok && failure.Type == envcore.ToolNotFound {
			return res, unknown
		} else if err != nil {
			step.Fail(err)
			reply.CallToolResult = new(mcp.CallToolResult)
			reply.SetError(err)
		}
		return reply.CallToolResult, nil
	}
}

func (t tool) call(ctx context.Context, arguments jsonx.Value) (driver.Reply, error) {
	step := ctx.Value(driver.StepKey{}).(driver.Step)
	request, err := jsonx.Marshal(map[string]any{"name": t.Listing.Name, "arguments": json.RawMessage(arguments.Text)})
	if err != nil {
		return driver.Reply{}, err
	}
	// An agent's own cancellation must not kill the process, so the call has the step's context.
	r, err := step.Instance().(*session).ask(step.(context.Context), "call", request)
	if err != nil {
		return driver.Reply{}, err
	}
	res := r.result()
	if res.Reward != nil {
		step.Reward(*res.Reward)
	}
	if res.Done {
		step.End("")
	}
	for key, value := range res.Metadata {
		step.SetMetadata(key, value)
	}
	if failure := r.Tool.Error; failure != nil && failure.Type == envcore.ToolExecutionError {
		return driver.Reply{}, errors.New(failure.Message) // as a Go tool would say it
	} else if failure != nil {
		return driver.Reply{}, failure
	}
	reply := driver.Reply{CallToolResult: new(mcp.CallToolResult), Wrapped: r.Tool.Wrapped}
	err = json.Unmarshal(r.Tool.Result, reply.CallToolResult)
	if structured := jsonx.Member(r.Tool.Result, "structuredContent"); !jsonx.Absent(structured) {
		reply.StructuredContent = json.RawMessage(structured) // with its numbers as they were written
	}
	return reply, envcore.Fault(err)
}

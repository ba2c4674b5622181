package hosted

import (
	"context"
	"encoding/json"
	"errors"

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

func (t tool) call(ctx context.Context, arguments jsonx.Value) (driver.Reply, error) {
	step := ctx.Value(driver.StepKey{}).(driver.Step)
	request, err := jsonx.Marshal(map[string]any{"name": t.Listing.Name, "mode": t.Mode, "arguments": json.RawMessage(arguments.Text)})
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

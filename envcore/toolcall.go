package envcore

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/schema"
)

// ownTools lists the environment's tools, as its middleware shows them.
func (c *call) ownTools() ([]*mcp.Tool, error) {
	box := c.toolbox()
	tools, err := box.list(c, box.handler())
	if err != nil {
		return nil, asFault(fmt.Errorf("listing the tools: %w", err))
	}
	return c.session.withoutForbidden(tools), nil
}

func (c *call) listTools() (engine.Outcome, error) {
	tools, err := c.ownTools()
	if err != nil {
		return engine.Outcome{}, err
	}
	if c.session.offersCodeTool() {
		tools = append(tools, codeTool(tools))
	}
	out := engine.Outcome{Done: c.episode.done, Tools: tools}
	var listing ListToolsObservation
	for _, tool := range out.Tools {
		info := ToolInfo{Name: tool.Name, Description: tool.Description}
		if info.InputSchema, err = jsonx.Marshal(tool.InputSchema); err != nil {
			return engine.Outcome{}, fault(ReasonEncoding, "the schema of tool %q has no JSON form: %v", tool.Name, err)
		}
		listing.Tools = append(listing.Tools, info)
	}
	if out.Observation, err = jsonx.Marshal(listing); err != nil {
		return engine.Outcome{}, fault(ReasonEncoding, "the tools have no JSON form: %v", err)
	}
	return out, nil
}

// callTool is one step, whether the tool succeeds or not.
func (c *call) callTool(name string, arguments []byte) (engine.Outcome, error) {
	if err := c.admitStep(); err != nil {
		return engine.Outcome{}, err
	}
	res := Result[CallToolObservation]{Observation: CallToolObservation{ToolName: name}}
	c.episode.steps++
	result, err := c.invoke(name, arguments)
	if c.isFault(err) {
		return engine.Outcome{}, asFault(err)
	} else if faultIn(err) != nil {
		res.Observation.Error = &ToolError{Type: ToolExecutionError, Message: "the call was cancelled"}
	} else if err != nil {
		res.Observation.Error = toolErrorFrom(err)
	}
	res.Observation.Result = result
	var step Step
	if c.scoring() {
		step.Tool = cmp.Or(c.toolbox().aliases[name], name, "?") // an empty name would pass for another action
		if step.Action, err = argumentObject(arguments); err != nil {
			step.Action = appendObject(nil, arguments)
		}
		if step.Tool == actTool && !c.session.kind.usesTools && c.ownTool && res.Observation.Error == nil {
			step.Tool, step.Output = "", string(c.episode.observation) // as if the move had come as a step
		}
	}
	return conclude(c, &res, step)
}

// isFault reports whether a tool's error is the infrastructure's. The client's own
// cancellation is not, even if the tool has marked it.
func (c *call) isFault(err error) bool {
	return faultIn(err) != nil && (c.exchange == nil || c.exchange.client.Err() == nil || !errors.Is(err, context.Canceled))
}

// invoke sends a call through the MCP server's middleware to the tool.
func (c *call) invoke(name string, arguments []byte) (*ToolResult, error) {
	if isReserved(name) || !wellFormed(name) {
		return nil, unknownTool(name)
	}
	arguments, err := argumentObject(arguments)
	if err != nil {
		return nil, err
	}
	var ctx context.Context = c
	if c.exchange != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(c)
		defer cancel()
		defer context.AfterFunc(c.exchange.client, cancel)()
	}
	if name == codeToolName && c.session.offersCodeTool() && c.inner.depth == 0 {
		return c.invokeCodeTool(ctx, arguments)
	}
	box := c.toolbox()
	name = cmp.Or(box.aliases[name], name)
	c.ownTool, c.wrapped = false, false
	var req *mcp.CallToolRequest
	if c.exchange != nil {
		req = c.exchange.req.(*mcp.CallToolRequest)
	} else {
		req = &mcp.CallToolRequest{Session: box.peer, Params: new(mcp.CallToolParamsRaw)}
	}
	req.Params.Name, req.Params.Arguments = name, arguments
	reply, err := box.handler()(ctx, "tools/call", req)
	if c.exchange != nil {
		c.exchange.result, c.exchange.err = reply, err
	}
	if err != nil {
		return nil, c.explainRefusal(name, err)
	}
	res, _ := reply.(*mcp.CallToolResult)
	if res == nil {
		return nil, fault(ReasonEnvironment, "middleware answered a call of %q with a %T", name, reply)
	}
	if asksForInput(res) && c.exchange == nil {
		return nil, errors.New("the tool needs input that only an MCP client can give")
	}
	result := &ToolResult{Content: res.Content, Meta: res.Meta, wrapped: c.wrapped}
	if res.IsError {
		return nil, c.explainFailure(name, arguments, cmp.Or(res.GetError(), errors.New(cmp.Or(result.Text(), "the tool failed"))))
	}
	if raw, ok := res.StructuredContent.(json.RawMessage); ok {
		result.StructuredContent = raw
	} else if res.StructuredContent != nil {
		if result.StructuredContent, err = jsonx.Marshal(res.StructuredContent); err != nil {
			return nil, fault(ReasonEncoding, "the result of tool %q has no JSON form: %v", name, err)
		}
	}
	if len(result.StructuredContent) > 0 && jsonx.Kind(result.StructuredContent) != '{' {
		result.StructuredContent, result.wrapped = wrap(result.StructuredContent), true
	}
	return result, nil
}

// asksForInput stands in for NeedsInput, which is false until the SDK sends the result.
func asksForInput(res *mcp.CallToolResult) bool {
	return res.InputRequests != nil || res.RequestState != ""
}

// argumentObject accepts arguments as models send them: an object, nothing, or an object in a string.
func argumentObject(arguments []byte) ([]byte, error) {
	if jsonx.Kind(arguments) == '"' {
		arguments = jsonx.Unquote(arguments)
		if err := jsonx.Screen(arguments); err != nil {
			return nil, Invalid("arguments", err.Error())
		}
		if err := jsonx.Valid(arguments); err != nil && len(arguments) > 0 {
			return nil, Invalid("arguments", "the string must hold a JSON object: "+err.Error())
		}
	}
	if jsonx.Absent(arguments) {
		return []byte("{}"), nil
	}
	if jsonx.Kind(arguments) != '{' {
		return nil, Invalid("arguments", "must be an object")
	}
	return arguments, nil
}

// explainRefusal tells an unknown tool from bad arguments, which MCP gives one code.
func (c *call) explainRefusal(name string, err error) error {
	var noJSON *json.UnsupportedValueError
	if errors.As(err, &noJSON) { // from a tool that was added with the SDK
		return fault(ReasonEncoding, "the result of tool %q has no JSON form: %v", name, err)
	}
	if rpc, ok := errors.AsType[*jsonrpc.Error](err); !ok || rpc.Code != jsonrpc.CodeInvalidParams || faultIn(err) != nil {
		return err
	}
	if c.toolbox().find(c, name) == nil {
		return unknownTool(name)
	}
	return &ToolError{Type: ToolInvalidArgs, Message: err.Error()}
}

// explainFailure finds out whether a tool that was added with the SDK failed on its
// arguments, for which the SDK's error has no type.
func (c *call) explainFailure(name string, arguments []byte, err error) error {
	if c.ownTool || faultIn(err) != nil {
		return err
	}
	if tool := c.toolbox().find(c, name); tool != nil && schema.Rejects(tool.InputSchema, arguments) {
		return &ToolError{Type: ToolInvalidArgs, Message: err.Error()}
	}
	return err
}

func unknownTool(name string) error {
	return &ToolError{Type: ToolNotFound, Message: fmt.Sprintf("there is no tool named %.130q", name)}
}

// toolErrorFrom classifies by the error's type, never by its wording.
func toolErrorFrom(err error) *ToolError {
	if e, ok := errors.AsType[*ToolError](err); ok && slices.Contains([]string{ToolNotFound, ToolInvalidArgs, ToolTimeout}, e.Type) {
		return &ToolError{Type: e.Type, Message: e.Message}
	}
	e := &ToolError{Type: ToolExecutionError, Message: err.Error()}
	var timeout interface{ Timeout() bool }
	if refusal(err) != nil {
		e.Type = ToolInvalidArgs
	} else if errors.Is(err, context.DeadlineExceeded) || (errors.As(err, &timeout) && timeout.Timeout()) {
		e.Type = ToolTimeout
	}
	return e
}

// announce tells a production agent, who sees no done flag, where episodes start and end.
func (o *CallToolObservation) announce(restarted, ended bool) {
	if restarted {
		o.note(metaStarted, "The last episode had ended, so this call started a new one.")
	}
	if ended {
		o.note(metaEnded, "The episode has ended. The next call starts a new one.")
	}
}

func (o *CallToolObservation) note(key, text string) {
	if o.Error != nil {
		o.Error.Message += "\n" + text
	} else if r := o.Result; r != nil {
		meta := map[string]any{key: true}
		maps.Copy(meta, r.Meta)
		r.Meta, r.Content = meta, append(slices.Clip(r.Content), &mcp.TextContent{Text: text})
	}
}

// toolOf returns the observation of a tool call, or nil for another outcome.
func toolOf(out *engine.Outcome) *CallToolObservation {
	tool, _ := out.Tool.(*CallToolObservation)
	return tool
}

package envcore

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/schema"
)

// An invocation is the context of one call on its way through the MCP server. The
// tool's handler notes in it what an MCP result has no place for.
type invocation struct {
	context.Context
	request mcp.CallToolRequest
	params  mcp.CallToolParamsRaw

	// arguments has the transport's index, unless middleware could have changed them.
	arguments jsonx.Value

	handled bool // the call reached a ToolDef, and not a tool that was added with the SDK
	reply   driver.Reply
}

type invocationKey struct{}

func (call *invocation) Value(key any) any {
	if key == (invocationKey{}) {
		return call
	}
	return call.Context.Value(key)
}

// callTool sends a call through the MCP server's middleware to the tool.
func (box *toolbox) callTool(ctx context.Context, action driver.Action) (*driver.ToolResult, error) {
	name, known := box.names[action.Tool]
	if !known {
		if name = action.Tool; driver.CheckToolNames(name) != nil {
			return nil, unknownTool(name)
		}
	}
	arguments, err := driver.ArgumentObject(action.JSON.Text)
	if err != nil {
		return nil, Invalid("arguments", err.Error())
	}
	call := &invocation{Context: ctx}
	private := !box.exposed.Load()
	if private && jsonx.Kind(action.JSON.Text) == '{' {
		call.arguments = action.JSON
	}
	req := &call.request
	if req.Session, req.Params = box.peer, &call.params; action.Exchange != nil {
		req = action.Exchange.Request.(*mcp.CallToolRequest)
	}
	req.Params.Name, req.Params.Arguments = name, arguments

	reply, err := box.handler(private)(call, "tools/call", req)
	if action.Exchange != nil {
		action.Exchange.Result, action.Exchange.Err = reply, err
	}
	res, _ := reply.(*mcp.CallToolResult)
	switch {
	case err != nil:
		return nil, box.explainRefusal(call, name, err)
	case res == nil:
		return nil, fault(ReasonEnvironment, "middleware answered a call of %q with a %T", name, reply)
	case driver.AsksForInput(res) && action.Exchange == nil:
		return nil, errors.New("the tool needs input that only an MCP client can give")
	}
	result := &driver.ToolResult{Content: res.Content, Meta: res.Meta, Wrapped: call.reply.Wrapped, Untouched: private && call.reply.Encoded}
	if res.IsError {
		return nil, box.explainFailure(call, name, arguments, cmp.Or(res.GetError(), errors.New(cmp.Or(result.Text(), "the tool failed"))))
	}
	if raw, ok := res.StructuredContent.(json.RawMessage); ok {
		result.Structured = raw
	} else if res.StructuredContent != nil {
		if result.Structured, err = jsonx.Marshal(res.StructuredContent); err != nil {
			return nil, fault(ReasonEncoding, "the result of tool %q has no JSON form: %v", name, err)
		}
	}
	if len(result.Structured) > 0 && jsonx.Kind(result.Structured) != '{' {
		result.Structured, result.Wrapped = driver.Wrap(result.Structured), true
	}
	return result, nil
}

// handlerOf returns a tool's handler for the MCP server.
func handlerOf(tool *driver.Tool) mcp.ToolHandler {
	return func(ctx context.Context, req *mcp.CallToolRequest) (res *mcp.CallToolResult, err error) {
		step := stepOf(ctx)
		if step == nil {
			return nil, fmt.Errorf("tool %q was called outside a session", tool.Name)
		}
		call, _ := ctx.Value(invocationKey{}).(*invocation)
		if call == nil { // middleware has turned another request into this call
			call = new(invocation)
		}
		call.handled = true
		defer func() {
			if r := recover(); r != nil {
				err = step.Recovered(r)
			}
			if err != nil {
				step.Fail(err) // where no middleware can swallow it
				res = new(mcp.CallToolResult)
				res.SetError(err)
				err = nil
			}
		}()
		arguments := call.arguments
		if arguments.Text == nil {
			arguments.Text = req.Params.Arguments
		}
		call.reply, err = tool.Run(ctx, arguments)
		return call.reply.CallToolResult, err
	}
}

// explainRefusal tells an unknown tool from bad arguments, which MCP gives one code.
func (box *toolbox) explainRefusal(ctx context.Context, name string, err error) error {
	if _, noJSON := errors.AsType[*json.UnsupportedValueError](err); noJSON { // from a tool that was added with the SDK
		return fault(ReasonEncoding, "the result of tool %q has no JSON form: %v", name, err)
	}
	if rpc, ok := errors.AsType[*jsonrpc.Error](err); !ok || rpc.Code != jsonrpc.CodeInvalidParams || faultIn(err) != nil {
		return err
	}
	if box.find(ctx, name) == nil {
		return unknownTool(name)
	}
	return &ToolError{Type: ToolInvalidArgs, Message: err.Error()}
}

// explainFailure finds out whether a tool that was added with the SDK failed on its
// arguments, for which the SDK's error has no type.
func (box *toolbox) explainFailure(call *invocation, name string, arguments []byte, err error) error {
	if call.handled || faultIn(err) != nil {
		return err
	}
	if tool := box.find(call, name); tool != nil && schema.Rejects(tool.InputSchema, arguments) {
		return &ToolError{Type: ToolInvalidArgs, Message: err.Error()}
	}
	return err
}

func unknownTool(name string) error {
	return &ToolError{Type: ToolNotFound, Message: fmt.Sprintf("there is no tool named %.130q", name)}
}

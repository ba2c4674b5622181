package envcore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/schema"
)

// CodeAction runs Python that calls the environment's tools as functions. It needs code mode.
// Its observation is a [CodeObservation], and its reward is the sum of the calls' rewards.
// The metadata has tool_calls, and result or error.
type CodeAction struct {
	Code string `json:"code"`
}

// MarshalJSON returns the action as it goes over the wire.
func (a CodeAction) MarshalJSON() ([]byte, error) {
	return append(jsonx.AppendString([]byte(`{"type":"code","code":`), a.Code), '}'), nil
}

// CodeObservation is what code printed, and how it ended.
type CodeObservation struct {
	Stdout   string `json:"stdout"`
	Stderr   string `json:"stderr"`
	ExitCode int    `json:"exit_code"`
}

// SupportsCodeMode reports whether the session that ctx belongs to has code mode on.
func (MCPEnvironment) SupportsCodeMode(ctx context.Context) bool {
	return mustCall(ctx).session.hasCodeMode()
}

// ExecuteCode runs Python with the tools as functions, as a [CodeAction] does, from within
// Step or a tool. The calls are made as by [MCPEnvironment.Callables]. The error is a fault.
func (MCPEnvironment) ExecuteCode(ctx context.Context, code string) (CodeResult, error) {
	return mustCall(ctx).executeCode(ctx, code)
}

func (s *session) hasCodeMode() bool { return s.opts.CodeMode && s.kind.usesTools }

func (c *call) executeCode(ctx context.Context, code string) (CodeResult, error) {
	if !c.session.hasCodeMode() {
		return CodeResult{}, fault(ReasonSandbox, "code mode is off")
	}
	if c.inner.inCode {
		return CodeResult{ExitCode: 1, Error: "Code can't run more code.", Stderr: "Code can't run more code.\n"}, nil
	}
	c.inner.inCode = true
	defer func() { c.inner.inCode = false }()
	tools, err := c.ownTools()
	if err != nil {
		return CodeResult{}, err
	}
	return c.runIn(ctx, codeModeSession, Program{Code: code, Functions: functionsOf(tools), Call: func(name string, arguments json.RawMessage) (json.RawMessage, error) {
		result, err := c.callInner(name, arguments)
		if e, ok := errors.AsType[*Error](err); ok && !e.Fault {
			return nil, &ToolError{Type: e.Reason, Message: e.Message}
		} else if err != nil {
			return nil, err
		}
		return result.appendData(nil), nil
	}})
}

// codeStep runs code as one step, and leaves the trainer's share of the result in the metadata.
func (c *call) codeStep(ctx context.Context, code string) (CodeResult, error) {
	c.inner.transparent, c.inner.log = true, []byte("[")
	res, err := c.executeCode(ctx, code)
	if res.Result != nil {
		SetMetadata(c, "result", res.Result)
	}
	if res.Error != "" {
		SetMetadata(c, "error", res.Error)
	}
	if res.VariablesLost {
		SetMetadata(c, "variables_lost", true)
	}
	return res, err
}

func (c *call) codeAction(code string) (engine.Outcome, error) {
	if !c.session.hasCodeMode() {
		return engine.Outcome{}, Invalid("type", "code actions are off: start the server with --code-mode")
	}
	if err := c.admitStep(); err != nil {
		return engine.Outcome{}, err
	}
	c.episode.steps++
	res, err := c.codeStep(c, code)
	if err != nil {
		return engine.Outcome{}, err
	}
	return conclude(c, &Result[CodeObservation]{Observation: CodeObservation{res.Stdout, res.Stderr, res.ExitCode}}, Step{Action: c.req.Data})
}

// codeToolName is code mode's tool. Code mode is a session's setting and the MCP server is
// shared, so the step path offers this tool itself. An environment's own tool of this name wins.
const codeToolName = "execute_code"

func (s *session) offersCodeTool() bool { return s.hasCodeMode() && !s.toolbox().hasOwnCodeTool }

type codeToolOutput struct {
	CodeObservation
	Result json.RawMessage `json:"result,omitempty"`
}

var (
	codeArguments       = schema.MustDecoder[codeArgs]()
	codeToolOutputShape = schema.MustDecoder[codeToolOutput]().Schema
)

// codeTool describes execute_code, with the typed stubs of the other tools.
func codeTool(tools []*mcp.Tool) *mcp.Tool {
	description := []string{"Run Python in which the functions below call the other tools. A failed call raises ToolError. " +
		"Variables last from call to call. You get what the code prints, and the value of the variable `result`."}
	for _, f := range functionsOf(tools) {
		description = append(description, f.Stub)
	}
	return &mcp.Tool{Name: codeToolName, Description: strings.Join(description, "\n\n"), InputSchema: codeArguments.Schema, OutputSchema: codeToolOutputShape}
}

func (c *call) invokeCodeTool(ctx context.Context, arguments []byte) (*ToolResult, error) {
	var in codeArgs
	if problems := codeArguments.Decode(arguments, &in, nil); problems != nil {
		return nil, invalid(problems...)
	}
	res, err := c.codeStep(ctx, in.Code)
	if err != nil {
		return nil, err
	}
	output, err := jsonx.Marshal(codeToolOutput{CodeObservation{res.Stdout, res.Stderr, res.ExitCode}, res.Result})
	if err != nil {
		return nil, Fault(fmt.Errorf("the executor's result: %w", err))
	}
	return &ToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(output)}}, StructuredContent: output}, nil
}

package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/schema"
	"github.com/gymd-dev/gymd/internal/wire"
)

func (s *Session) hasCodeMode() bool { return s.opts.CodeMode && s.kind.UsesTools }

func (x *stepContext) HasCodeMode() bool { return x.session.hasCodeMode() }

func (x *stepContext) ExecuteCode(ctx context.Context, code string) (envcore.CodeResult, error) {
	c := x.call()
	if !c.session.hasCodeMode() {
		return envcore.CodeResult{}, wire.Fault(envcore.ReasonSandbox, "code mode is off")
	}
	if c.nested.inCode {
		return envcore.CodeResult{ExitCode: 1, Error: "Code can't run more code.", Stderr: "Code can't run more code.\n"}, nil
	}
	c.nested.inCode = true
	defer func() { c.nested.inCode = false }()
	tools, err := c.ownTools()
	if err != nil {
		return envcore.CodeResult{}, err
	}
	return c.runIn(ctx, codeModeSession, envcore.Program{Code: code, Functions: functionsOf(tools), Call: func(name string, arguments json.RawMessage) (json.RawMessage, error) {
		result, err := c.callFromCode(name, arguments)
		if e, ok := errors.AsType[*envcore.Error](err); ok && !e.Fault {
			return nil, &envcore.ToolError{Type: e.Reason, Message: e.Message}
		} else if err != nil {
			return nil, err
		}
		return result.AppendValue(nil), nil
	}})
}

// callFromCode gives each of code's calls a deadline of its own, since a slow tool is a fault but a long
// loop over a quick one is the policy's doing. Once the calls have used most of a step's time, it refuses more.
func (c *call) callFromCode(name string, arguments []byte) (*driver.ToolResult, error) {
	c.restartClock()
	if limit := c.clock.timeout * 4 / 5; c.nested.timeUsed >= limit {
		return nil, &envcore.ToolError{Type: envcore.ToolTimeout, Message: fmt.Sprintf("the tool calls of one step may take %v in all", limit)}
	}
	defer func() { c.nested.timeUsed += c.restartClock() }()
	return c.context().CallTool(name, arguments)
}

// codeStep runs code as one step, and leaves the trainer's share of the result in the metadata.
func (c *call) codeStep(ctx context.Context, code string) (envcore.CodeResult, error) {
	c.nested.codeStep, c.nested.log = true, []byte("[")
	res, err := c.context().ExecuteCode(ctx, code)
	if res.Result != nil {
		c.context().SetMetadata("result", res.Result)
	}
	if res.Error != "" {
		c.context().SetMetadata("error", res.Error)
	}
	if res.VariablesLost {
		c.context().SetMetadata("variables_lost", true)
	}
	return res, err
}

func (c *call) codeAction(code string) (driver.Result, error) {
	res, err := c.codeStep(c.context(), code)
	if err != nil {
		return driver.Result{}, err
	}
	observation, _ := jsonx.Marshal(codeObservation(res)) // only strings and an integer
	return driver.Result{Observation: observation}, nil
}

func codeObservation(res envcore.CodeResult) envcore.CodeObservation {
	return envcore.CodeObservation{Stdout: res.Stdout, Stderr: res.Stderr, ExitCode: res.ExitCode}
}

// codeToolName is code mode's tool. Code mode is a session's setting and the MCP server is
// shared, so the step path offers this tool itself. An environment's own tool of this name wins.
const codeToolName = "execute_code"

func (s *Session) offersCodeTool() bool {
	return s.hasCodeMode() && s.router.Resolve(codeToolName) == ""
}

type codeToolOutput struct {
	envcore.CodeObservation
	Result json.RawMessage `json:"result,omitempty"`
}

var (
	codeArguments       = schema.MustDecoder[driver.CodeArguments]()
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

func (c *call) callCodeTool(ctx context.Context, arguments []byte) (*driver.ToolResult, error) {
	arguments, err := driver.ArgumentObject(arguments)
	if err != nil {
		return nil, envcore.Invalid("arguments", err.Error())
	}
	var in driver.CodeArguments
	if problems := codeArguments.Decode(arguments, &in, nil); problems != nil {
		return nil, wire.Invalid(problems...)
	}
	res, err := c.codeStep(ctx, in.Code)
	if err != nil {
		return nil, err
	}
	output, err := jsonx.Marshal(codeToolOutput{codeObservation(res), res.Result})
	if err != nil {
		return nil, envcore.Fault(fmt.Errorf("the executor's result: %w", err))
	}
	return &driver.ToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(output)}}, Structured: output}, nil
}

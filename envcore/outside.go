package envcore

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/engine"
)

func outsideTool(tool *engine.OutsideTool) ToolDef {
	d := ToolDef{tool: tool.Tool, outside: tool}
	if tool.Python {
		d.aliases = pythonAliases
	}
	d.run = func(ctx context.Context, c *call, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		out, err := tool.Run(ctx, req.Params.Arguments)
		if e, ok := errors.AsType[*ToolError](err); ok && e.Type == ToolExecutionError {
			return nil, errors.New(e.Message) // as a local tool would say it
		} else if err != nil {
			return nil, err
		}
		result := out.(*ToolResult)
		res := &mcp.CallToolResult{Content: result.Content, Meta: result.Meta}
		if result.StructuredContent != nil {
			res.StructuredContent, c.wrapped = result.StructuredContent, result.wrapped
		}
		return res, nil
	}
	return d
}

// withPython returns a kind that has another tool in place of [PythonTool].
func (k *Kind) withPython(python ToolDef) (*Kind, error) {
	if !slices.ContainsFunc(k.spec.Tools, func(d ToolDef) bool { return d.runsCode }) {
		return k, nil
	}
	next := *k
	next.spec.Tools = slices.Clone(k.spec.Tools)
	for i, d := range next.spec.Tools {
		if d.runsCode {
			python.only = d.only
			next.spec.Tools[i] = python
		}
	}
	next.noteNeeds()
	next.clone, next.toolboxes = nil, [len(modes)]*toolbox{}
	if err := next.buildToolboxes(next.spec.Tools); err != nil {
		return nil, fmt.Errorf("environment %q: %w", k.spec.Name, err)
	}
	return &next, nil
}

package envcore

import (
	"context"
	"time"

	"github.com/gymd-dev/gymd/internal/engine"
)

// This is all that gymd's other packages reach beyond the API.
func init() {
	engine.NewSession = func(k engine.Kind, opts engine.Options) engine.Session { return k.(*Kind).newSession(opts) }
	engine.ForwardedHeaders = func(k engine.Kind) []string { return k.(*Kind).forwardedHeaders }
	engine.ReplacePython = func(k engine.Kind, def any) (engine.Kind, error) { return k.(*Kind).withPython(def.(ToolDef)) }

	engine.DefineTool = func(tool engine.OutsideTool) (any, error) {
		return outsideTool(&tool), checkToolNames([]string{tool.Tool.Name})
	}
	engine.ErrandOf = func(ctx context.Context, lender engine.Lender) (engine.Errand, error) {
		c := mustCall(ctx)
		loan, err := c.borrow(ctx, lender)
		if err != nil {
			return engine.Errand{}, err
		}
		return engine.Errand{Loan: loan, Header: c.req.Header, Progress: c.progress(ctx)}, nil
	}
	engine.Fail = func(ctx context.Context, err error) {
		if c := mustCall(ctx); c.isFault(err) {
			c.fail(asFault(err))
		}
	}
	engine.Pause = func(ctx context.Context, limit time.Duration) func() { return mustCall(ctx).pause(limit) }
	engine.MarkWrapped = func(result any) { result.(*ToolResult).wrapped = true }
}

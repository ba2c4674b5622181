package mcpconn

import (
	"context"
	"crypto/rand"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A Progress hears how far a call has got. total is 0 if unknown.
type Progress = func(progress, total float64, message string)

type progressKey struct{}

// WithProgress makes [Conn.Call] ask for progress. report runs on another goroutine.
func WithProgress(ctx context.Context, report Progress) context.Context {
	return context.WithValue(ctx, progressKey{}, report)
}

// progressRoutes takes each notification to the call that it is about.
type progressRoutes struct{ byToken sync.Map }

func (r *progressRoutes) follow(ctx context.Context, params *mcp.CallToolParams) (stop func()) {
	report, _ := ctx.Value(progressKey{}).(Progress)
	if report == nil {
		return func() {}
	}
	token := rand.Text()
	params.SetProgressToken(token)
	r.byToken.Store(token, report)
	return func() { r.byToken.Delete(token) }
}

func (r *progressRoutes) deliver(_ context.Context, req *mcp.ProgressNotificationClientRequest) {
	if req.Params == nil {
		return
	}
	token, _ := req.Params.ProgressToken.(string)
	if report, ok := r.byToken.Load(token); ok {
		report.(Progress)(req.Params.Progress, req.Params.Total, req.Params.Message)
	}
}

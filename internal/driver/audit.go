package driver

import "context"

type auditKey struct{}

// ForAudit marks the requests of an audit of tasks. No request from outside the process can carry the mark.
func ForAudit(ctx context.Context) context.Context { return context.WithValue(ctx, auditKey{}, true) }

// InAudit reports whether ctx is that of an audit, for which an environment may use a task's reference solution.
func InAudit(ctx context.Context) bool { return ctx.Value(auditKey{}) != nil }

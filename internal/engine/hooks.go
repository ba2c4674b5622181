package engine

import (
	"context"
	"time"
)

// Go can't export a name to some packages only. So what gymd's own packages need of envcore and
// mount, beyond their API, is a variable here, which its owner sets when it is loaded. Nothing
// changes one later. The owners import this package, so their types appear as any or as [Kind].

// Package envcore sets these, for whatever runs sessions.
var (
	// NewSession returns a session of a kind. Its instance is made by the first request.
	NewSession func(Kind, Options) Session

	// ForwardedHeaders returns the canonical names of the caller's headers that a kind's tools pass on.
	ForwardedHeaders func(Kind) []string

	// ReplacePython returns a copy of a kind with def, an envcore.ToolDef, in place of
	// its envcore.PythonTool. A kind that has none is returned as it is.
	ReplacePython func(kind Kind, def any) (Kind, error)
)

// Package envcore sets these, for package mount. A ctx comes from a tool call, Step, Reset or a rubric.
var (
	// DefineTool returns an envcore.ToolDef, and an error too if the name is reserved or malformed.
	DefineTool func(OutsideTool) (any, error)

	// ErrandOf finds the episode's loan, and borrows it if the reset has not.
	ErrandOf func(ctx context.Context, lender Lender) (Errand, error)

	// Fail makes a fault end the episode even if the environment drops it, unless it is the agent's own cancellation.
	Fail func(ctx context.Context, fault error)

	// Pause stops the step's clock for at most limit.
	Pause func(ctx context.Context, limit time.Duration) (resume func())

	// MarkWrapped says that the value of an *envcore.ToolResult is under "result".
	MarkWrapped func(result any)
)

// MountedTools lists all tools of a *mount.Mount, for environment files. Those that are offered
// come in the order of its Tools. Package mount sets it.
var MountedTools func(mount any) []MountedTool

// Package interrupt lets a command finish up on a first signal, and die of a second.
package interrupt

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// Context returns a context that SIGINT or SIGTERM ends. It stops catching them
// first, so that once the command is seen to react, another ends the process.
func Context(parent context.Context) (context.Context, context.CancelFunc) {
	signalled, stop := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
	ctx, cancel := context.WithCancelCause(parent)
	end := func() {
		stop()
		cancel(context.Cause(signalled))
	}
	context.AfterFunc(signalled, end)
	return ctx, end
}

package envfile

import (
	"context"
	"log/slog"
)

// A rewording is a handler that passes each message, and each error within it, through a function.
type rewording struct {
	slog.Handler
	reword func(string) string
}

func (h rewording) Handle(ctx context.Context, r slog.Record) error {
	reworded := slog.NewRecord(r.Time, r.Level, h.reword(r.Message), r.PC)
	for attr := range r.Attrs {
		if err, ok := attr.Value.Any().(error); ok {
			attr.Value = slog.StringValue(h.reword(err.Error()))
		}
		reworded.AddAttrs(attr)
	}
	return h.Handler.Handle(ctx, reworded)
}

func (h rewording) WithAttrs(attrs []slog.Attr) slog.Handler {
	return rewording{h.Handler.WithAttrs(attrs), h.reword}
}

func (h rewording) WithGroup(name string) slog.Handler {
	return rewording{h.Handler.WithGroup(name), h.reword}
}

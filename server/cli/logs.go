package cli

import (
	"fmt"
	"io"
	"log/slog"

	"github.com/gymd-dev/gymd/envcore"
)

type logOptions struct {
	format string
	level  slog.Level
}

func (o logOptions) logger(w io.Writer) *slog.Logger {
	opts := &slog.HandlerOptions{Level: o.level}
	if o.format == "json" {
		return slog.New(slog.NewJSONHandler(w, opts))
	}
	return slog.New(slog.NewTextHandler(w, opts))
}

// announce says where each environment is served, whatever the level, since port 0 is known only from this.
func (o logOptions) announce(w io.Writer, mode envcore.Mode, secure bool, addr string, kinds []*envcore.Kind) {
	for i, kind := range kinds {
		base := "://" + addr
		if secure {
			base = "s" + base
		}
		if i > 0 {
			base += "/" + kind.Name()
		}
		if o.format == "json" {
			logOptions{format: o.format}.logger(w).Info("serving", "env", kind.Name(), "mode", mode, "url", "http"+base)
			continue
		}
		line := fmt.Sprintf("serving %s in %s mode at http%s", kind.Name(), mode, base)
		if mode == envcore.Simulation {
			line += "  console: http" + base + "/web  trainers: ws" + base + "/ws"
		}
		_, _ = fmt.Fprintf(w, "%s  agents: http%s/mcp\n", line, base)
	}
}

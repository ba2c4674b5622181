package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/server"
)

const (
	headerTimeout = 30 * time.Second
	shutdownGrace = 5 * time.Second
)

func serve(ctx context.Context, opts options, kinds []*envcore.Kind, stderr io.Writer) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", opts.addr)
	if err != nil {
		return fmt.Errorf("--addr: %w", err)
	}
	defer listener.Close()

	config := opts.config
	config.Logger = slog.New(slog.NewTextHandler(stderr, nil))
	exposed := !listener.Addr().(*net.TCPAddr).IP.IsLoopback()
	if exposed && config.AllowedHosts == nil {
		config.AllowedHosts = []string{"*"} // the machine's own name may resolve to loopback
	}
	handler, err := server.New(config, kinds...)
	if err != nil {
		return err
	}
	announce(stderr, config.Mode, listener.Addr().String(), kinds)
	if exposed {
		config.Logger.Warn("listening beyond loopback with no token: anyone who can reach this port can use the server")
	}

	httpServer := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       config.IdleTimeout,
		ErrorLog:          slog.NewLogLogger(config.Logger.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- httpServer.Serve(listener) }()
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	err = errors.Join(err, handler.Close())
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if httpServer.Shutdown(grace) != nil {
		_ = httpServer.Close() // what is left is connections that never sent a request
	}
	return err
}

func announce(w io.Writer, mode envcore.Mode, addr string, kinds []*envcore.Kind) {
	for i, kind := range kinds {
		base := addr
		if i > 0 {
			base += "/" + kind.Name()
		}
		line := fmt.Sprintf("serving %s in %s mode at http://%s", kind.Name(), mode, base)
		if mode == envcore.Simulation {
			line += "  trainers: ws://" + base + "/ws"
		}
		_, _ = fmt.Fprintf(w, "%s  agents: http://%s/mcp\n", line, base)
	}
}

package cli

import (
	"context"
	"crypto/tls"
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
	secure := opts.tlsCert != ""
	if secure {
		certificate, err := tls.LoadX509KeyPair(opts.tlsCert, opts.tlsKey)
		if err != nil {
			return fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12})
	}

	config := opts.config
	exposed := !listener.Addr().(*net.TCPAddr).IP.IsLoopback()
	if exposed && config.AllowedHosts == nil {
		config.AllowedHosts = []string{"*"} // the machine's own name may resolve to loopback
	}
	handler, err := server.New(config, kinds...)
	if err != nil {
		return err
	}
	announce(stderr, config.Mode, secure, listener.Addr().String(), kinds)
	if config.Mode == envcore.Simulation && config.Token == "" && config.AgentToken != "" {
		config.Logger.Warn("there is an agent token and no --token, so nobody can use the trainers' routes")
	}
	if config.Token != "" && config.AgentToken == "" && config.Mode == envcore.Simulation {
		config.Logger.Warn("there is no --agent-token, so an agent would need the trainers' token")
	}
	if exposed && config.Token == "" && config.AgentToken == "" {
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

func announce(w io.Writer, mode envcore.Mode, secure bool, addr string, kinds []*envcore.Kind) {
	for i, kind := range kinds {
		base := "://" + addr
		if secure {
			base = "s" + base
		}
		if i > 0 {
			base += "/" + kind.Name()
		}
		line := fmt.Sprintf("serving %s in %s mode at http%s", kind.Name(), mode, base)
		if mode == envcore.Simulation {
			line += "  trainers: ws" + base + "/ws"
		}
		_, _ = fmt.Fprintf(w, "%s  agents: http%s/mcp\n", line, base)
	}
}

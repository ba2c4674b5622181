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
	"net/http/pprof"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/server"
)

const (
	headerTimeout  = 30 * time.Second
	maxHeaderBytes = 64 << 10
	shutdownGrace  = 5 * time.Second

	// defaultDrainTimeout leaves time to close within the 30 s that Kubernetes waits.
	defaultDrainTimeout = 20 * time.Second
)

func serve(ctx context.Context, opts options, kinds []*envcore.Kind, stderr io.Writer) error {
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	defer signal.Stop(terminated)

	config, log := opts.config, opts.config.Logger
	listener, err := listen(ctx, opts)
	if err != nil {
		return err
	}
	defer listener.Close()
	exposed := !listener.Addr().(*net.TCPAddr).IP.IsLoopback()
	if exposed && config.AllowedHosts == nil {
		config.AllowedHosts = []string{"*"} // the machine's own name may resolve to loopback
	}
	gym, err := server.New(config, kinds...)
	if err != nil {
		return err
	}
	if opts.adminAddr != "" {
		addr, stop, err := serveAdmin(ctx, opts.adminAddr, gym)
		if err != nil {
			return errors.Join(err, gym.Close())
		}
		defer func() { _ = stop() }()
		log.Info("metrics and profiles", "url", "http://"+addr.String())
	}
	opts.logs.announce(stderr, config.Mode, opts.tlsCert != "", listener.Addr().String(), kinds)
	warnAboutTokens(config, exposed)

	httpServer := &http.Server{
		Handler:           gym,
		ReadHeaderTimeout: headerTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		IdleTimeout:       config.IdleTimeout,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- httpServer.Serve(listener) }()
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	ctx = context.WithoutCancel(ctx)
	if signal.Stop(terminated); len(terminated) > 0 { // Stop has waited for its delivery
		log.Info("draining", "timeout", opts.drainTimeout.String())
		draining, cancel := context.WithTimeout(ctx, opts.drainTimeout)
		defer cancel()
		if err := gym.Drain(draining); err != nil {
			log.Warn("the time to drain is up", "error", err)
		}
	}
	err = errors.Join(err, gym.Close())
	grace, cancel := context.WithTimeout(ctx, shutdownGrace)
	defer cancel()
	if httpServer.Shutdown(grace) != nil {
		_ = httpServer.Close() // what is left is connections that never sent a request
	}
	return err
}

func listen(ctx context.Context, opts options) (net.Listener, error) {
	var secure *tls.Config
	if opts.tlsCert != "" {
		certificate, err := tls.LoadX509KeyPair(opts.tlsCert, opts.tlsKey)
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		secure = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", opts.addr)
	if err != nil {
		return nil, fmt.Errorf("--addr: %w", err)
	}
	listener = guard(listener.(*net.TCPListener), opts.config.MaxSessions, secure == nil, opts.config.Logger)
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	return listener, nil
}

func warnAboutTokens(config server.Config, exposed bool) {
	switch simulation := config.Mode == envcore.Simulation; {
	case simulation && config.Token == "" && config.AgentToken != "":
		config.Logger.Warn("there is an agent token and no --token, so nobody can use the trainers' routes")
	case simulation && config.Token != "" && config.AgentToken == "":
		config.Logger.Warn("there is no --agent-token, so an agent would need the trainers' token")
	case exposed && config.Token == "" && config.AgentToken == "":
		config.Logger.Warn("listening beyond loopback with no token: anyone who can reach this port can use the server")
	}
}

// serveAdmin serves the metrics and the profiles on a listener of their own, until stop is called.
func serveAdmin(ctx context.Context, addr string, gym *server.Server) (bound net.Addr, stop func() error, err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return nil, nil, fmt.Errorf("--admin-addr: %w", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", gym.MetricsHandler())
	// There is no cmdline, which could hold a token.
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	admin := &http.Server{Handler: mux, ReadHeaderTimeout: headerTimeout}
	go func() { _ = admin.Serve(listener) }() // it ends with stop
	return listener.Addr(), admin.Close, nil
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

package cli

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"

	"github.com/gymd-dev/gymd/server"
)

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

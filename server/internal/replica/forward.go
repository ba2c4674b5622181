package replica

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/wire"
	"github.com/gymd-dev/gymd/server/internal/httpx"
	"github.com/gymd-dev/gymd/server/internal/session"
	"github.com/gymd-dev/gymd/server/internal/socket"
)

const (
	// forwardedHeader marks a request that has had its one hop.
	forwardedHeader = "Gymd-Forwarded-By"
	// timeoutHeader carries the timeout_s of an mcp message, for which JSON-RPC has no place.
	timeoutHeader = "Gymd-Timeout"
)

// Forward passes a request to the peer, and the reply back. body is nil unless the caller has read it.
// dialect is set if the request is in OpenEnv's dialect of MCP, whose errors have their own form.
func (p *Peer) Forward(w http.ResponseWriter, r *http.Request, body []byte, dialect *wire.RPCRequest) {
	refuse := func(err *envcore.Error) {
		switch {
		case dialect != nil:
			httpx.WriteRPCError(w, http.StatusOK, dialect.ID, httpx.RPCError(err))
		case strings.Contains(r.Pattern+"/", "/mcp/"):
			httpx.RefuseMCP(w, nil, err)
		default:
			httpx.WriteError(w, err)
		}
	}
	if r.Header.Get(forwardedHeader) != "" {
		refuse(&envcore.Error{Code: envcore.CodeExecution, Reason: envcore.ReasonUnreachable, Message: fmt.Sprintf(
			"a request for replica %s was forwarded to %s: correct --peer", p.name, p.all.config.Replica)})
		return
	}
	p.all.config.Metrics.Forwarded.WithLabelValues(p.name).Inc()
	if r.Method != http.MethodGet || !strings.Contains(r.Header.Get("Accept"), "text/event-stream") {
		p.all.InFlight.Add(1)
		defer p.all.InFlight.Add(-1)
	}
	if websocket.IsWebSocketUpgrade(r) {
		p.relay(w, r, refuse)
		return
	}
	if body == nil && r.ContentLength != 0 {
		// net/http closes it when the reply starts, and a read after that would cost the rest of the reply.
		whole, ok := httpx.ReadBody(p.all.config.Budget, w, r)
		if !ok {
			return
		}
		defer whole.Release()
		body = whole.Data
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(p.all.lifetime, cancel)()
	proxy := httputil.ReverseProxy{
		Transport: p.all.transport,
		ErrorLog:  slog.NewLogLogger(p.all.config.Logger.Handler(), slog.LevelDebug),
		Rewrite: func(pr *httputil.ProxyRequest) {
			pr.Out.URL = p.urlOf(r)
			p.mark(pr.Out.Header, httpx.ClientScheme(r))
		},
		ModifyResponse: func(res *http.Response) error {
			for name := range w.Header() { // both replicas have answered the Origin
				res.Header.Del(name)
			}
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) {
			if r.Context().Err() == nil {
				refuse(p.unreachable(err))
			}
		},
	}
	out := r.WithContext(ctx)
	out.Body = io.NopCloser(bytes.NewReader(body))
	proxy.ServeHTTP(httpx.TimedWriter{ResponseWriter: w, Timeout: httpx.Timeout}, out)
}

// urlOf returns the request's URL, as its client wrote it, on the peer.
func (p *Peer) urlOf(r *http.Request) *url.URL {
	u := httpx.ClientURL(r)
	return &url.URL{Scheme: p.url.Scheme, Host: p.url.Host, Path: u.Path, RawPath: u.RawPath, RawQuery: u.RawQuery}
}

func (p *Peer) mark(header http.Header, scheme string) {
	header.Del(timeoutHeader)
	header.Set(forwardedHeader, p.all.config.Replica)
	header.Set(httpx.ProtoHeader, scheme)
}

// unreachable words a failure to forward. The cause, which holds the peer's address, goes to the log only.
func (p *Peer) unreachable(cause error) *envcore.Error {
	if u, ok := errors.AsType[*url.Error](cause); ok {
		cause = u.Err // the URL may hold an id
	}
	p.all.config.Metrics.Unreachable.WithLabelValues(p.name).Inc()
	p.warnUnreachable.Do(func() { p.all.config.Logger.Warn("a replica can't be reached", "peer", p.name, "error", cause) })
	outcome := "it may or may not have run"
	if op, ok := errors.AsType[*net.OpError](cause); ok && op.Op == "dial" {
		outcome = "it did not run"
	}
	return &envcore.Error{Code: envcore.CodeExecution, Reason: envcore.ReasonUnreachable, Message: fmt.Sprintf(
		"replica %s, which has this session, did not answer the request, and %s: the session is back if that replica restarts on its store", p.name, outcome)}
}

// Ask passes on a message of OpenEnv's dialect that came over a socket, and returns the response.
// The request may wait in the peer's queues, so it has as long as its socket stays open.
func (p *Peer) Ask(from *socket.Socket, data, id []byte, timeout time.Duration) []byte {
	p.all.config.Metrics.Forwarded.WithLabelValues(p.name).Inc()
	response, err := p.post(from, data, timeout)
	if err != nil {
		return wire.AppendRPCResponse(nil, id, nil, httpx.RPCError(p.unreachable(err)))
	}
	return response
}

// ForwardedTimeout returns the timeout that another replica's Ask has passed on for a trainer, or zero.
func (p *Peers) ForwardedTimeout(c session.Caller, r *http.Request) time.Duration {
	if p.config.Replica == "" || c.Role < session.Trainer || c.Env.Options.Mode != envcore.Simulation || r.Header.Get(forwardedHeader) == "" {
		return 0
	}
	timeout, _ := time.ParseDuration(r.Header.Get(timeoutHeader)) // zero if there is none
	return max(timeout, 0)
}

func (p *Peer) post(from *socket.Socket, data []byte, timeout time.Duration) ([]byte, error) {
	req, err := http.NewRequestWithContext(from.Context, http.MethodPost, strings.TrimSuffix(from.HandlePrefix, "/"), bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if from.Caller.Header != nil {
		req.Header = from.Caller.Header.Clone()
	}
	p.mark(req.Header, req.URL.Scheme)
	if timeout > 0 {
		req.Header.Set(timeoutHeader, timeout.String())
	}
	req.URL.Scheme, req.URL.Host = p.url.Scheme, p.url.Host
	if token := p.all.config.Tokens[from.Caller.Role]; token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	res, err := p.all.transport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	response, err := io.ReadAll(res.Body)
	if err == nil && res.StatusCode != http.StatusOK && !wire.IsRPCResponse(response) { // a busy peer sends one with 503
		return nil, errors.New(res.Status)
	}
	return response, err
}

package server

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

	"github.com/gorilla/websocket"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/wire"
)

const (
	// forwardedHeader marks a request that has had its one hop.
	forwardedHeader = "Gymd-Forwarded-By"
	protoHeader     = "X-Forwarded-Proto"
)

// forward passes a request to the replica that has its session, and the reply back.
// dialect is set if the request is in OpenEnv's dialect of MCP, whose errors have their own form.
func (p *peer) forward(w http.ResponseWriter, r *http.Request, body io.ReadCloser, dialect *wire.RPCRequest) {
	refuse := func(err *envcore.Error) {
		switch {
		case dialect != nil:
			writeRPCError(w, http.StatusOK, dialect.ID, rpcError(err))
		case strings.Contains(r.Pattern+"/", "/mcp/"):
			refuseStandard(w, nil, err)
		default:
			writeError(w, err)
		}
	}
	if r.Header.Get(forwardedHeader) != "" {
		refuse(&envcore.Error{Code: envcore.CodeExecution, Reason: envcore.ReasonUnreachable, Message: fmt.Sprintf(
			"a request for replica %s was forwarded to %s: correct --peer", p.name, p.config.Replica)})
		return
	}
	p.metrics.forwarded.WithLabelValues(p.name).Inc()
	if r.Method != http.MethodGet || !strings.Contains(r.Header.Get("Accept"), "text/event-stream") {
		p.peers.inFlight.Add(1)
		defer p.peers.inFlight.Add(-1)
	}
	if websocket.IsWebSocketUpgrade(r) {
		p.relay(w, r, refuse)
		return
	}
	if body == r.Body && r.ContentLength != 0 {
		// net/http closes it when the reply starts, and a read after that would cost the rest of the reply.
		whole, ok := p.readBody(w, r)
		if !ok {
			return
		}
		defer whole.release()
		body = io.NopCloser(bytes.NewReader(whole.data))
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(p.peers.lifetime, cancel)()
	proxy := httputil.ReverseProxy{
		Transport: p.peers.transport,
		ErrorLog:  slog.NewLogLogger(p.config.Logger.Handler(), slog.LevelDebug),
		Rewrite: func(pr *httputil.ProxyRequest) {
			pr.Out.URL = p.urlOf(r)
			p.mark(pr.Out.Header, clientScheme(r))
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
	out.Body = body
	proxy.ServeHTTP(patientWriter{w}, out)
}

// urlOf returns the request's URL, as its client wrote it, on the peer.
func (p *peer) urlOf(r *http.Request) *url.URL {
	u, err := url.ParseRequestURI(r.RequestURI)
	if err != nil {
		u = r.URL
	}
	return &url.URL{Scheme: p.url.Scheme, Host: p.url.Host, Path: u.Path, RawPath: u.RawPath, RawQuery: u.RawQuery}
}

func (p *peer) mark(header http.Header, scheme string) {
	header.Set(forwardedHeader, p.config.Replica)
	header.Set(protoHeader, scheme)
}

// unreachable words a failure to forward. The cause, which holds the peer's address, goes to the log only.
func (p *peer) unreachable(cause error) *envcore.Error {
	if u, ok := errors.AsType[*url.Error](cause); ok {
		cause = u.Err // the URL may hold an id
	}
	p.metrics.unreachable.WithLabelValues(p.name).Inc()
	p.warnUnreachable.Do(func() { p.config.Logger.Warn("a replica can't be reached", "peer", p.name, "error", cause) })
	outcome := "it may or may not have run"
	if op, ok := errors.AsType[*net.OpError](cause); ok && op.Op == "dial" {
		outcome = "it did not run"
	}
	return &envcore.Error{Code: envcore.CodeExecution, Reason: envcore.ReasonUnreachable, Message: fmt.Sprintf(
		"replica %s, which has this session, did not answer the request, and %s: the session is back if that replica restarts on its store", p.name, outcome)}
}

// ask passes on a message of OpenEnv's dialect that came over a socket, and returns the response.
func (p *peer) ask(from *socket, data, id []byte) []byte {
	p.metrics.forwarded.WithLabelValues(p.name).Inc()
	response, err := p.post(from, data)
	if err != nil {
		return wire.AppendRPCResponse(nil, id, nil, rpcError(p.unreachable(err)))
	}
	return response
}

func (p *peer) post(from *socket, data []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(p.peers.lifetime, p.config.StepTimeout+transferPatience)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(from.handlePrefix, "/"), bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if from.header != nil {
		req.Header = from.header.Clone()
	}
	p.mark(req.Header, req.URL.Scheme)
	req.URL.Scheme, req.URL.Host = p.url.Scheme, p.url.Host
	if token := p.tokenOf(from.who); token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	res, err := p.peers.transport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		return nil, errors.New(res.Status)
	}
	return io.ReadAll(res.Body)
}

// A patientWriter gives up on a client that doesn't read.
type patientWriter struct{ http.ResponseWriter }

func (w patientWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w patientWriter) Write(data []byte) (int, error) {
	setWriteDeadline(w.ResponseWriter, transferPatience)
	return w.ResponseWriter.Write(data)
}

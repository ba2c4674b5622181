package mcpconn

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// closeTimeout bounds the request that ends a session.
	closeTimeout = 600 * time.Millisecond

	// drainTimeout is how long a response may go on after its request is over. Cutting
	// it at once would cost the TCP connection, as a stream ends just after its answer.
	drainTimeout = 100 * time.Millisecond

	maxRefusalBytes = 64 << 10
)

type headerKey struct{}

// WithHeader adds headers to the HTTP requests made for ctx. They replace those of the same name in the [Config].
func WithHeader(ctx context.Context, header http.Header) context.Context {
	return context.WithValue(ctx, headerKey{}, header)
}

// HeaderFrom returns what [WithHeader] has added.
func HeaderFrom(ctx context.Context) http.Header {
	header, _ := ctx.Value(headerKey{}).(http.Header)
	return header
}

// An httpLink is the RoundTripper of one session. It has connections of its own, so that closing frees them.
type httpLink struct {
	config    Config
	inspector *inspector
	origin    *url.URL
	next      http.Client
	life      context.Context
	end       context.CancelFunc

	lastPost atomic.Int64 // its status
}

func openHTTP(config Config, in *inspector) (link, error) {
	origin, err := url.Parse(config.URL)
	if err != nil || origin.Host == "" || (origin.Scheme != "http" && origin.Scheme != "https") {
		return nil, errors.New("the MCP server's URL must look like http://127.0.0.1:8000/mcp") // its own may hold a secret
	}
	l := &httpLink{config: config, inspector: in, origin: origin}
	l.next = http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config.TLS}, CheckRedirect: checkRedirect}
	l.life, l.end = context.WithCancel(context.Background())
	return l, nil
}

func (l *httpLink) Connect(ctx context.Context) (mcp.Connection, error) {
	client := &http.Client{Transport: l}
	if l.config.Transport == SSE {
		conn, err := (&mcp.SSEClientTransport{Endpoint: l.config.URL, HTTPClient: client, MaxEventSize: MaxMessageBytes}).Connect(ctx)
		return sseConnection{conn}, err
	}
	return (&mcp.StreamableClientTransport{Endpoint: l.config.URL, HTTPClient: client, DisableStandaloneSSE: true, MaxEventSize: MaxMessageBytes}).Connect(ctx)
}

func (l *httpLink) RoundTrip(req *http.Request) (*http.Response, error) {
	if !sameOrigin(req.URL, l.origin) {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, errors.New("the server named an endpoint at another origin")
	}
	asked := req.Context()
	ctx, cancel := context.WithCancel(context.WithoutCancel(asked))
	var answering atomic.Bool
	stopLife := context.AfterFunc(l.life, cancel)
	stopAsked := context.AfterFunc(asked, func() {
		if answering.Load() {
			time.AfterFunc(drainTimeout, cancel)
		} else {
			cancel()
		}
	})
	release := func() { stopLife(); stopAsked(); cancel() }

	req = req.Clone(ctx)
	maps.Copy(req.Header, l.config.Header)
	maps.Copy(req.Header, HeaderFrom(asked))
	res, err := l.next.Do(req)
	if err != nil {
		release()
		return nil, errors.Unwrap(err) // the SDK's client names the URL again
	}
	answering.Store(true)
	if req.Method == http.MethodPost {
		l.lastPost.Store(int64(res.StatusCode))
		if posted, ok := asked.Value(postedKey{}).(func(context.Context)); ok {
			posted(asked)
		}
	}
	res.Body = releasingBody{res.Body, release}
	switch mediaType, _, _ := mime.ParseMediaType(res.Header.Get("Content-Type")); {
	case res.StatusCode/100 != 2:
		return l.refused(res)
	case mediaType == "application/json":
		return l.buffered(res)
	case mediaType == "text/event-stream":
		res.Body = &boundedLines{Closer: res.Body, from: bufio.NewReader(res.Body), prefix: "data: ", inspector: l.inspector}
	}
	return res, nil // the SDK reads nothing else
}

// An sseConnection keeps its session when one POST fails, as the SDK does only for Streamable HTTP.
type sseConnection struct{ mcp.Connection }

func (c sseConnection) Write(ctx context.Context, msg jsonrpc.Message) error {
	err := c.Connection.Write(ctx, msg)
	if _, failed := errors.AsType[*url.Error](err); failed {
		return fmt.Errorf("%w: %w", &jsonrpc.Error{Code: codeNotSent, Message: "not sent"}, err)
	}
	return err
}

// buffered reads a whole response, since the SDK would give up the session if a cancellation cut it short.
func (l *httpLink) buffered(res *http.Response) (*http.Response, error) {
	defer res.Body.Close()
	body, err := io.ReadAll(io.LimitReader(res.Body, MaxMessageBytes+1))
	if err != nil {
		return nil, err
	}
	if len(body) > MaxMessageBytes {
		return nil, ErrTooLarge
	}
	res.Body = io.NopCloser(bytes.NewReader(l.inspector.pass(body)))
	return res, nil
}

// refused leaves to the SDK only the statuses that have a meaning in MCP.
func (l *httpLink) refused(res *http.Response) (*http.Response, error) {
	body, _ := io.ReadAll(io.LimitReader(res.Body, maxRefusalBytes)) // the status is enough
	res.Body.Close()
	if l.config.Refusal != nil {
		if err := l.config.Refusal(res.StatusCode, body); err != nil {
			return nil, err
		}
	}
	if !wrongDialect(res.StatusCode) {
		return nil, &StatusError{res.StatusCode}
	}
	res.Body = io.NopCloser(bytes.NewReader(body))
	return res, nil
}

// wrongDialect reports whether a status is how a server may refuse a transport or a revision.
func wrongDialect(status int) bool {
	return status == http.StatusBadRequest || status == http.StatusNotFound || status == http.StatusMethodNotAllowed
}

type releasingBody struct {
	io.ReadCloser
	release func()
}

func (b releasingBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}

// postRefused marks an error after which a handshake is worth trying over SSE.
type postRefused struct{ error }

func (e postRefused) Unwrap() error { return e.error }

func (l *httpLink) explain(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok { // the SDK's words around it add nothing
		return &reworded{failed.Error(), failed}
	}
	if wrongDialect(int(l.lastPost.Load())) {
		return postRefused{err}
	}
	return err
}

func (l *httpLink) close(endSession func()) {
	timer := time.AfterFunc(closeTimeout, l.end)
	endSession()
	timer.Stop()
	l.end()
	l.next.CloseIdleConnections()
}

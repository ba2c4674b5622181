package mount_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envcore/mount"
	"github.com/gymd-dev/gymd/internal/test/testenv"
	"github.com/gymd-dev/gymd/internal/test/testenv/upstream"
	"github.com/gymd-dev/gymd/server"
)

func TestMain(m *testing.M) {
	upstream.Main()
	slog.SetDefault(slog.New(slog.DiscardHandler))
	testenv.Overlap()
	goleak.VerifyTestMain(m)
}

type args = map[string]any

// reportedFault makes the tool refuse answer as a gymd does after a fault.
var reportedFault = args{"code": -32603, "data": args{"fault": true}}

// host has no code for its mount. Its Clone would be wrong to use.
type host struct{ envcore.MCPEnvironment }

func (h *host) Clone() *host { return new(host) }

func (h *host) Reset(_ context.Context, opts envcore.ResetOptions) (envcore.Result[envcore.Empty], error) {
	var own struct {
		Level int `json:"level,omitempty"`
	}
	return envcore.Result[envcore.Empty]{}, opts.Decode(&own)
}

func newHost(context.Context) (*host, error) { return new(host), nil }

func overStdio() mount.Server {
	return mount.Server{Label: "up", Command: upstream.Command(), PoolSize: 1}
}

func serve(t *testing.T, h http.Handler) string {
	s := httptest.NewServer(h)
	t.Cleanup(s.Close)
	return s.URL
}

// serveSessions ends the sessions that are left after the test. A Mount that closes in a spare's handshake leaves one.
func serveSessions(t *testing.T, newServer func(*http.Request) *mcp.Server, opts *mcp.StreamableHTTPOptions) string {
	var servers sync.Map
	t.Cleanup(func() {
		for s := range servers.Range {
			for session := range s.(*mcp.Server).Sessions() {
				session.Close()
			}
		}
	})
	return serve(t, mcp.NewStreamableHTTPHandler(func(req *http.Request) *mcp.Server {
		s := newServer(req)
		servers.Store(s, nil)
		return s
	}, opts))
}

func newUpstream(*http.Request) *mcp.Server { return upstream.New() }

// A remote is an upstream at a URL, which notes its requests and can be made to fail.
type remote struct {
	mu       sync.Mutex
	handler  http.Handler
	status   int
	requests []http.Header
	servers  []*mcp.Server
}

func overHTTP(t *testing.T) (mount.Server, *remote) {
	r := new(remote)
	r.restart()
	t.Cleanup(func() {
		for _, s := range r.servers {
			for session := range s.Sessions() {
				session.Close()
			}
		}
	})
	return mount.Server{Label: "up", URL: serve(t, r)}, r
}

func (r *remote) restart() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status, r.handler = 0, mcp.NewStreamableHTTPHandler(func(req *http.Request) *mcp.Server {
		r.mu.Lock()
		defer r.mu.Unlock()
		if req.Header.Get("Mcp-Session-Id") == "" { // the SDK asks at every request
			r.servers = append(r.servers, upstream.New())
		}
		return r.servers[len(r.servers)-1]
	}, nil)
}

func (r *remote) failWith(status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status = status
}

// seen returns the headers of the POSTs since it was last called.
func (r *remote) seen() (requests []http.Header) {
	r.mu.Lock()
	defer r.mu.Unlock()
	requests, r.requests = r.requests, nil
	return requests
}

func (r *remote) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	r.mu.Lock()
	handler, status := r.handler, r.status
	if req.Method == http.MethodPost {
		r.requests = append(r.requests, req.Header.Clone())
	}
	r.mu.Unlock()
	if status != 0 {
		http.Error(w, "no", status)
		return
	}
	handler.ServeHTTP(w, req)
}

func open(t *testing.T, opts mount.Options, servers ...mount.Server) *mount.Mount {
	t.Helper()
	m, err := mount.Open(t.Context(), opts, servers...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, m.Close()) })
	return m
}

func define(m *mount.Mount, spec envcore.Spec) *envcore.Kind {
	spec.Name, spec.Tools = "host", append(m.Tools(), spec.Tools...)
	return envcore.MustDefine(newHost, spec)
}

func kindOf(t *testing.T, s mount.Server) *envcore.Kind {
	t.Helper()
	return define(open(t, mount.Options{}, s), envcore.Spec{})
}

func serveKind(t *testing.T, config server.Config, kind *envcore.Kind) (url string, stop func()) {
	s, err := server.New(config, kind)
	require.NoError(t, err)
	listener := httptest.NewServer(s)
	stop = sync.OnceFunc(func() { s.Close(); listener.Close() })
	t.Cleanup(stop)
	return listener.URL, stop
}

type session = *envtest.Env[map[string]any]

func value[T any](t *testing.T, env session, tool string, arguments any) (v T) {
	t.Helper()
	seen := env.Call(tool, arguments).Observation
	require.Nil(t, seen.Error)
	require.NoError(t, seen.Result.Decode(&v))
	return v
}

func pidOf(t *testing.T, env session) int {
	t.Helper()
	pid, err := strconv.Atoi(value[string](t, env, "up__pid", nil))
	require.NoError(t, err)
	return pid
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, 20*time.Second, time.Millisecond)
}

func requireFault(t *testing.T, err error, reason, text string) {
	t.Helper()
	e, ok := errors.AsType[*envcore.Error](err)
	require.True(t, ok && e.Fault, "not a fault: %v", err)
	require.Equal(t, reason, e.Reason, e.Message)
	require.Contains(t, e.Message, text)
}

type logBook struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logBook) logger() *slog.Logger { return slog.New(slog.NewTextHandler(l, nil)) }

func (l *logBook) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logBook) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

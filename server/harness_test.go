package server_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envs/echo"
	"github.com/gymd-dev/gymd/internal/test/testenv"
	"github.com/gymd-dev/gymd/server"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	goleak.VerifyTestMain(m)
}

// A rig is a server with the lab environment at the root and echo beside it.
type rig struct {
	*testenv.Lab
	t      *testing.T
	server *server.Server
	url    string
	http   *http.Client
	dialer *websocket.Dialer
}

func newRig(t *testing.T, config server.Config, adjust ...func(*envcore.Spec)) *rig {
	r := &rig{t: t, Lab: testenv.New(t, adjust...)}
	var err error
	r.server, err = server.New(config, r.Kind, echo.Kind)
	require.NoError(t, err)
	return r
}

// start serves on a loopback port.
func start(t *testing.T, config server.Config, adjust ...func(*envcore.Spec)) *rig {
	r := newRig(t, config, adjust...)
	ts := httptest.NewServer(r.server)
	r.url, r.http, r.dialer = ts.URL, ts.Client(), new(websocket.Dialer)
	t.Cleanup(func() {
		assert.NoError(t, r.server.Close())
		ts.Close()
	})
	return r
}

// startOnPipes serves in memory, so that a synctest bubble controls the clock.
func startOnPipes(t *testing.T, config server.Config, adjust ...func(*envcore.Spec)) *rig {
	r := newRig(t, config, adjust...)
	pipes := &pipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}
	hs := &http.Server{Handler: r.server}
	go func() { _ = hs.Serve(pipes) }()
	r.url = "http://localhost"
	r.http = &http.Client{Transport: &http.Transport{DialContext: pipes.dial}}
	r.dialer = &websocket.Dialer{NetDialContext: pipes.dial}
	t.Cleanup(func() {
		assert.NoError(t, r.server.Close())
		assert.NoError(t, hs.Close())
	})
	return r
}

type pipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (l *pipeListener) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	l.conns <- far
	return near, nil
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error   { l.once.Do(func() { close(l.closed) }); return nil }
func (l *pipeListener) Addr() net.Addr { return &net.UnixAddr{} }

// A doc is a JSON text.
type doc string

// at follows a path such as "data.errors.0.loc", and returns nil if it leads nowhere.
func (d doc) at(path string) (v any) {
	_ = json.Unmarshal([]byte(d), &v)
	for name := range strings.SplitSeq(path, ".") {
		switch node := v.(type) {
		case map[string]any:
			v = node[name]
		case []any:
			v = nil
			if i := int(name[0] - '0'); i < len(node) {
				v = node[i]
			}
		default:
			return nil
		}
	}
	return v
}

func (d doc) text(path string) string { return fmt.Sprint(d.at(path)) }

type response struct {
	doc
	status int
	header http.Header
}

// request sends "METHOD /path", with headers as name and value in turn.
func (r *rig) request(line, body string, headers ...string) response {
	r.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	req, err := http.NewRequestWithContext(r.t.Context(), method, r.url+path, strings.NewReader(body))
	require.NoError(r.t, err)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	if host := req.Header.Get("Host"); host != "" {
		req.Host = host
	}
	res, err := r.http.Do(req)
	require.NoError(r.t, err)
	defer res.Body.Close()
	text, err := io.ReadAll(res.Body)
	require.NoError(r.t, err)
	return response{doc(text), res.StatusCode, res.Header}
}

func rpc(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":7,"method":%q,"params":%s}`, method, params)
}

func (r *rig) rpc(method, params string, args ...any) doc {
	r.t.Helper()
	res := r.request("POST /mcp", rpc(method, fmt.Sprintf(params, args...)))
	require.Equal(r.t, http.StatusOK, res.status)
	return res.doc
}

func (r *rig) createSession() string {
	r.t.Helper()
	created := r.rpc("openenv/session/create", "{}")
	require.Nil(r.t, created.at("error"))
	return created.text("result.session_id")
}

// hasRoom reports whether a temporary session gets a slot.
func (r *rig) hasRoom() bool { return r.rpc("tools/list", "{}").at("error") == nil }

type socket struct {
	*websocket.Conn
	t *testing.T
}

func (r *rig) dial(path string, headers ...string) socket {
	r.t.Helper()
	header := http.Header{}
	for i := 0; i < len(headers); i += 2 {
		header.Set(headers[i], headers[i+1])
	}
	conn, res, err := r.dialer.Dial("ws"+strings.TrimPrefix(r.url, "http")+path, header)
	require.NoError(r.t, err)
	require.NoError(r.t, res.Body.Close())
	r.t.Cleanup(func() { _ = conn.Close() })
	return socket{conn, r.t}
}

func (s socket) send(message string) {
	s.t.Helper()
	require.NoError(s.t, s.WriteMessage(websocket.TextMessage, []byte(message)))
}

func (s socket) receive() doc {
	s.t.Helper()
	_, message, err := s.ReadMessage()
	require.NoError(s.t, err)
	return doc(message)
}

func (s socket) ask(message string) doc {
	s.t.Helper()
	s.send(message)
	return s.receive()
}

func (s socket) closeCode() int {
	s.t.Helper()
	_, _, err := s.ReadMessage()
	var closed *websocket.CloseError
	require.ErrorAs(s.t, err, &closed)
	return closed.Code
}

const (
	resetMessage = `{"type":"reset"}`
	stateMessage = `{"type":"state"}`
)

func step(tool, arguments string) string {
	return fmt.Sprintf(`{"type":"step","data":{"tool_name":%q,"arguments":%s}}`, tool, arguments)
}

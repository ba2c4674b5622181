package mcpconn_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/mcpconn"
	"github.com/gymd-dev/gymd/internal/test/testenv"
	"github.com/gymd-dev/gymd/internal/test/testenv/upstream"
)

func newServer(*http.Request) *mcp.Server { return upstream.New() }

func serve(t *testing.T, h http.Handler) string {
	s := httptest.NewServer(h)
	t.Cleanup(s.Close)
	return s.URL
}

func TestAURLWithNoPathGetsAHint(t *testing.T) {
	base := serve(t, http.NotFoundHandler())
	_, err := mcpconn.Dial(t.Context(), mcpconn.Config{URL: base})
	require.ErrorContains(t, err, "most MCP servers are at /mcp")
	_, err = mcpconn.Dial(t.Context(), mcpconn.Config{URL: base + "/tools"})
	require.ErrorContains(t, err, "Not Found")
	require.NotContains(t, err.Error(), "/mcp")
}

func TestEveryTransportBehavesAlike(t *testing.T) {
	streamable := func(opts mcp.StreamableHTTPOptions) string {
		return serve(t, mcp.NewStreamableHTTPHandler(newServer, &opts))
	}
	for name, c := range map[string]struct {
		config    mcpconn.Config
		transport mcpconn.Transport
		revision  string
	}{
		"stdio":           {mcpconn.Config{Command: upstream.Command()}, mcpconn.Stdio, "2026-07-28"},
		"stdio, sessions": {mcpconn.Config{Command: upstream.Command(), PreferSession: true}, mcpconn.Stdio, "2025-11-25"},
		"streams":         {mcpconn.Config{URL: streamable(mcp.StreamableHTTPOptions{})}, mcpconn.Streamable, "2025-11-25"},
		"stateless":       {mcpconn.Config{URL: streamable(mcp.StreamableHTTPOptions{Stateless: true})}, mcpconn.Streamable, "2026-07-28"},
		"sse":             {mcpconn.Config{URL: serve(t, mcp.NewSSEHandler(newServer, nil))}, mcpconn.SSE, "2025-11-25"},
	} {
		t.Run(name, func(t *testing.T) {
			conn := dial(t, c.config)
			require.Equal(t, c.transport, conn.Transport())
			require.Equal(t, c.revision, conn.Revision())
			require.Equal(t, name == "stateless", conn.Stateless())
			require.NoError(t, conn.Ping(t.Context()))
			tools, err := conn.Tools(t.Context())
			require.NoError(t, err)
			require.Len(t, tools, 15)

			res, err := conn.Call(t.Context(), "echo", []byte(`{"id":9007199254740993}`))
			require.NoError(t, err)
			require.Equal(t, map[string]any{"id": json.Number("9007199254740993")}, res.StructuredContent)

			for _, code := range []int64{jsonrpc.CodeInvalidParams, jsonrpc.CodeInternalError} {
				_, err = conn.Call(t.Context(), "refuse", fmt.Appendf(nil, `{"code":%d}`, code))
				require.Equal(t, &jsonrpc.Error{Code: code, Message: "refused"}, mcpconn.Answer(err), err)
			}

			if name == "stdio" || testenv.Full() {
				_, err = conn.Call(t.Context(), "flood", nil)
				require.ErrorIs(t, err, mcpconn.ErrTooLarge)
			}

			if name != "stateless" { // which can't hear a cancellation
				ctx, cancel := context.WithCancel(t.Context())
				_, err = conn.Call(mcpconn.WithProgress(ctx, func(float64, float64, string) { cancel() }), "hang", nil)
				require.ErrorIs(t, err, context.Canceled)
			}
			require.Equal(t, "{}", call(t, conn, "echo", ""))
		})
	}
}

func TestCallsShareATCPConnection(t *testing.T) {
	var opened atomic.Int32
	s := httptest.NewUnstartedServer(mcp.NewStreamableHTTPHandler(newServer, nil))
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			opened.Add(1)
		}
	}
	s.Start()
	t.Cleanup(s.Close)
	conn := dial(t, mcpconn.Config{URL: s.URL})
	for range 200 {
		call(t, conn, "echo", "")
	}
	require.Less(t, opened.Load(), int32(50))
}

func TestHeadersGoToNoOtherOrigin(t *testing.T) {
	var strayed atomic.Bool
	other := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strayed.Store(true) }))
	for want, h := range map[string]http.Handler{
		"give the final URL": http.RedirectHandler(other, http.StatusTemporaryRedirect),
		"another origin": http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodGet {
				w.WriteHeader(http.StatusMethodNotAllowed)
				return
			}
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(w, "event: endpoint\ndata: %s\n\n", other)
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}),
	} {
		_, err := mcpconn.Dial(t.Context(), mcpconn.Config{URL: serve(t, h), Header: http.Header{"X-Key": {"secret"}}})
		require.ErrorContains(t, err, want)
	}
	require.False(t, strayed.Load())
}

func TestErrorsHoldNoSecrets(t *testing.T) {
	for _, status := range []int{200, 400, 401, 404, 500} {
		url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var asked struct{ ID int }
			_ = json.NewDecoder(r.Body).Decode(&asked)
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%d,"error":{"code":1,"message":%q}}`, asked.ID, fmt.Sprint(r.URL, r.Header))
		}))
		ctx := mcpconn.WithHeader(t.Context(), http.Header{"X-Caller": {"Bearer secret-1"}})
		_, err := mcpconn.Dial(ctx, mcpconn.Config{
			URL: strings.Replace(url, "//", "//me:secret-2@", 1) + "/mcp?key=secret-3", Header: http.Header{"X-Key": {"secret-4"}},
		})
		require.Error(t, err)
		require.NotContains(t, err.Error(), "secret")
		require.NotContains(t, err.Error(), "Basic bWU")
	}
}

// answering returns a server that shakes hands, and then answers with the given status and body.
func answering(t *testing.T, status int, body string) *mcpconn.Conn {
	var ready atomic.Bool
	sound := mcp.NewStreamableHTTPHandler(newServer, nil)
	conn := dial(t, mcpconn.Config{PreferSession: true, URL: serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !ready.Load() || r.Method == http.MethodDelete {
			sound.ServeHTTP(w, r)
			return
		}
		var asked struct{ ID json.RawMessage }
		_ = json.NewDecoder(r.Body).Decode(&asked)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, strings.Replace(body, "ID", string(asked.ID), 1))
	}))})
	ready.Store(true)
	return conn
}

func TestAFailureOfHTTPIsNoAnswer(t *testing.T) {
	for _, status := range []int{400, 401, 404, 429, 500, 501} {
		_, err := answering(t, status, `{"jsonrpc":"2.0","id":ID,"error":{"code":-32000,"message":"no session"}}`).Call(t.Context(), "echo", nil)
		require.ErrorContains(t, err, http.StatusText(status))
		require.Nil(t, mcpconn.Answer(err), status)
	}
	_, err := answering(t, 200, strings.Repeat(" ", mcpconn.MaxMessageBytes+1)).Call(t.Context(), "echo", nil)
	require.ErrorContains(t, err, "more than 16 MiB")
	_, err = answering(t, 503, "").Call(t.Context(), "echo", nil)
	status, _ := errors.AsType[*mcpconn.StatusError](err)
	require.Equal(t, &mcpconn.StatusError{Code: 503}, status)
}

func TestAListThatNeverEndsIsRefused(t *testing.T) {
	_, err := answering(t, 200, `{"jsonrpc":"2.0","id":ID,"result":{"tools":[null],"nextCursor":"again"}}`).Tools(t.Context())
	require.ErrorContains(t, err, "has not ended")
}

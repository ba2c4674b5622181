package mcpconn_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/mcpconn"
	"github.com/gymd-dev/gymd/internal/test/testenv/upstream"
)

func upstreamHandlers() map[string]http.Handler {
	fresh := func(*http.Request) *mcp.Server { return upstream.New() }
	return map[string]http.Handler{
		"events":    mcp.NewStreamableHTTPHandler(fresh, nil),
		"json":      mcp.NewStreamableHTTPHandler(fresh, &mcp.StreamableHTTPOptions{JSONResponse: true}),
		"stateless": mcp.NewStreamableHTTPHandler(fresh, &mcp.StreamableHTTPOptions{Stateless: true}),
		"sse":       mcp.NewSSEHandler(fresh, nil),
	}
}

func TestARedirectWithinTheOriginIsFollowed(t *testing.T) {
	for name, handler := range upstreamHandlers() {
		mux := http.NewServeMux()
		mux.Handle("/old", http.RedirectHandler("/mcp", http.StatusPermanentRedirect))
		mux.Handle("/mcp", http.RedirectHandler("/mcp/", http.StatusTemporaryRedirect))
		mux.Handle("/loop", http.RedirectHandler("/loop", http.StatusTemporaryRedirect))
		mux.HandleFunc("/mcp/", func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("X-Key") == "key" && r.Referer() == "" {
				handler.ServeHTTP(w, r)
			}
		})
		url := serve(t, mux)
		conn := dial(t, mcpconn.Config{URL: url + "/old", Header: http.Header{"X-Key": {"key"}}})
		require.Equal(t, `{"a":1}`, call(t, conn, "echo", `{"a":1}`), name)
		_, err := mcpconn.Dial(t.Context(), mcpconn.Config{URL: url + "/loop"})
		require.ErrorContains(t, err, "in a loop")
	}
}

func TestAToolMayFailWithAnyCode(t *testing.T) {
	configs := map[string]mcpconn.Config{"stdio": {Command: upstream.Command()}}
	for name, handler := range upstreamHandlers() {
		configs[name] = mcpconn.Config{URL: serve(t, handler)}
	}
	for name, config := range configs {
		conn := dial(t, config)
		for _, code := range []int64{-32700, -32600, -32601, -32603, -32000, -32001, -32002, -32003, -32004, -32005, 404} {
			_, err := conn.Call(t.Context(), "refuse", fmt.Appendf(nil, `{"code":%d}`, code))
			require.NotNil(t, mcpconn.Answer(err), "%s %d: %v", name, code, err)
			require.Equal(t, code, mcpconn.Answer(err).Code)
		}
	}
}

func TestAToolThatRequiresTasksIsLeftOut(t *testing.T) {
	for _, name := range []string{"events", "json"} {
		handler := upstreamHandlers()[name]
		conn := dial(t, mcpconn.Config{URL: serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			reply := httptest.NewRecorder()
			handler.ServeHTTP(reply, r)
			for name, values := range reply.Header() {
				w.Header()[name] = values
			}
			w.WriteHeader(reply.Code)
			body := bytes.Replace(reply.Body.Bytes(), []byte(`"name":"pid"`), []byte(`"name":"pid","execution":{"taskSupport":"required"}`), 1)
			_, _ = io.Copy(w, bytes.NewReader(bytes.Replace(body, []byte(`"name":"add"`), []byte(`"name":"add","execution":{"taskSupport":"optional"}`), 1)))
		}))})
		tools, err := conn.Tools(context.Background())
		require.NoError(t, err)
		require.Equal(t, []string{"pid"}, conn.TaskTools())
		require.Equal(t, "add", tools[0].Name)
		for _, tool := range tools {
			require.NotEqual(t, "pid", tool.Name)
		}
	}
}

func TestAURLTakesOnlyTheTransportsOfHTTP(t *testing.T) {
	url := serve(t, http.NotFoundHandler())
	for _, transport := range []mcpconn.Transport{mcpconn.Stdio, "websocket"} {
		_, err := mcpconn.Dial(t.Context(), mcpconn.Config{URL: url, Transport: transport})
		require.ErrorContains(t, err, "the transport of a URL is streamable-http or sse")
	}
}

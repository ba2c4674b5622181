package main

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envs/echo"
	"github.com/gymd-dev/gymd/internal/bench"
	"github.com/gymd-dev/gymd/server"
)

// firstCallReply returns the body with which a server answers a scenario's first tool call.
func firstCallReply(t *testing.T, handler http.Handler, scenario string) string {
	t.Helper()
	bodies := make(chan string, 1)
	listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(request))
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, r)
		if bytes.Contains(request, []byte("tools/call")) {
			bodies <- reply.Body.String()
		}
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w)
	}))
	defer listening.Close()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	opts := bench.Defaults()
	opts.URL, opts.Scenario, opts.Connections, opts.OnStart = listening.URL, scenario, 1, stop
	_, err := bench.Run(ctx, opts)
	require.NoError(t, err)
	return <-bodies
}

func TestTheBareSDKSendsWhatGymdSends(t *testing.T) {
	gymd, err := server.New(server.Config{}, echo.Kind)
	require.NoError(t, err)
	defer func() { assert.NoError(t, gymd.Close()) }()
	for _, scenario := range []string{bench.MCP, bench.MCPSessionless} {
		assert.Equal(t, firstCallReply(t, gymd, scenario), firstCallReply(t, bareSDK(), scenario), scenario)
	}
}

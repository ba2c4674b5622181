package mount_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/client"
	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envcore/mount"
	"github.com/gymd-dev/gymd/internal/mcpconn"
	"github.com/gymd-dev/gymd/server"
)

func TestAnAgentSeesTheUpstreamOverStandardMCP(t *testing.T) {
	remote, _ := overHTTP(t)
	for _, s := range []mount.Server{overStdio(), remote} {
		s.Description = "A tally."
		url, _ := serveKind(t, server.Config{Mode: envcore.Production}, kindOf(t, s))
		agent, err := mcpconn.Dial(t.Context(), mcpconn.Config{URL: url + "/mcp"})
		require.NoError(t, err)
		defer agent.Close()

		tools, err := agent.Tools(t.Context())
		require.NoError(t, err)
		add, total := tools[0], tools[len(tools)-1]
		require.Equal(t, "A tally.\n\nAdd to the total.", add.Description)
		require.Contains(t, add.OutputSchema, "properties")
		require.True(t, total.Annotations.ReadOnlyHint)

		res, err := agent.Call(t.Context(), "up__picture", nil)
		require.NoError(t, err)
		require.Equal(t, []mcp.Content{&mcp.ImageContent{MIMEType: "image/png", Data: []byte("png")}}, res.Content)

		_, err = agent.Call(t.Context(), "up__add", []byte(`{"n":4}`))
		require.NoError(t, err)
		ctx, cancel := context.WithCancel(t.Context())
		_, err = agent.Call(mcpconn.WithProgress(ctx, func(float64, float64, string) { cancel() }), "up__hang", nil)
		require.ErrorIs(t, err, context.Canceled)
		res, err = agent.Call(t.Context(), "up__total", nil)
		require.NoError(t, err)
		require.Equal(t, []mcp.Content{&mcp.TextContent{Text: `{"result":4}`}}, res.Content, "cancelling is no fault, so the episode goes on")
	}
}

func TestAStatelessKindGivesEachRequestAnUpstream(t *testing.T) {
	s, _ := overHTTP(t)
	url, _ := serveKind(t, server.Config{}, define(open(t, mount.Options{}, s), envcore.Spec{Stateless: true}))
	agent, err := client.DialMCP(t.Context(), url+"/mcp")
	require.NoError(t, err)
	defer agent.Close()
	for range 2 {
		res, err := agent.Call(t.Context(), "up__add", args{"n": 1})
		require.NoError(t, err)
		require.Equal(t, `{"result":1}`, res.Text())
	}
}

func TestAFaultOfAMountedGymdIsAFault(t *testing.T) {
	url, _ := serveKind(t, server.Config{Mode: envcore.Production}, kindOf(t, overStdio()))
	env := envtest.New(t, kindOf(t, mount.Server{Label: "far", URL: url + "/mcp", PoolSize: 1}))
	_, err := env.TryCall("far__up__refuse", reportedFault)
	requireFault(t, err, envcore.ReasonUpstream, "the environment failed")
}

func TestAStoredEpisodeIsRecoveredByReplay(t *testing.T) {
	s, _ := overHTTP(t)
	kind, config := define(open(t, mount.Options{}, s), envcore.Spec{Replayable: true}), server.Config{Store: filepath.Join(t.TempDir(), "db")}
	url, stop := serveKind(t, config, kind)
	before, err := client.Dial(t.Context(), url)
	require.NoError(t, err)
	defer before.Close()
	_, err = before.Call(t.Context(), "up__add", args{"n": 4})
	require.NoError(t, err)
	info, err := before.Session(t.Context())
	require.NoError(t, err)
	stop()

	url, _ = serveKind(t, config, kind)
	after, err := client.Dial(t.Context(), url, client.WithSessionID(info.ID))
	require.NoError(t, err)
	defer after.Close()
	res, err := after.Call(t.Context(), "up__total", nil)
	require.NoError(t, err)
	require.Equal(t, `{"result":4}`, res.Observation.Result.Text())
}

func TestOnlyTheNamedHeadersAreForwarded(t *testing.T) {
	s, far := overHTTP(t)
	s.ForwardHeaders = []string{"x-user-key", "Authorization"}
	s.Headers = http.Header{"X-Team": {"fixed"}, "Authorization": {"Bearer for-listing"}}
	var log logBook
	dir := t.TempDir()
	config := server.Config{Token: "the-trainers-token", Store: filepath.Join(dir, "db"), Logger: log.logger()}
	url, stop := serveKind(t, config, define(open(t, mount.Options{Logger: config.Logger}, s), envcore.Spec{}))
	for _, header := range far.seen() {
		require.Equal(t, "Bearer for-listing", header.Get("Authorization"))
	}

	episodes := map[string]bool{}
	for way, dial := range map[string]func(context.Context, string, ...client.Option) (*client.Tools, error){
		"/mcp": client.DialMCP, "/mcp/sse": client.DialMCP, "/": client.DialTools,
		"/ws": func(ctx context.Context, url string, opts ...client.Option) (*client.Tools, error) { //nolint:unparam // the map fixes the signature
			trainer, err := client.Dial(ctx, url, opts...)
			require.NoError(t, err)
			t.Cleanup(func() { trainer.Close() })
			return trainer.Tools(), nil
		},
	} {
		key := "user-secret" + way
		tools, err := dial(t.Context(), url+way, client.WithToken(config.Token), client.WithHeader("X-User-Key", key), client.WithHeader("X-Other", "1"))
		require.NoError(t, err)
		_, err = tools.Call(t.Context(), "up__fail", nil)
		require.ErrorContains(t, err, "no such release for [hidden]")
		require.NoError(t, tools.Close())

		requests := far.seen()
		require.Len(t, requests, 3, "two for the handshake, and the call")
		for _, header := range requests {
			require.Equal(t, key, header.Get("X-User-Key"))
			require.Equal(t, "fixed", header.Get("X-Team"))
			require.NotContains(t, header, "Authorization")
			require.NotContains(t, header, "X-Other")
			episodes[header.Get("X-Session-Id")] = true
		}
	}
	require.Len(t, episodes, 4)
	for id := range episodes {
		_, err := client.Dial(t.Context(), url, client.WithToken(config.Token), client.WithSessionID(id))
		require.Error(t, err)
	}

	stop()
	stored, err := os.ReadFile(config.Store)
	require.NoError(t, err)
	require.Contains(t, string(stored), "no such release")
	require.NotContains(t, string(stored)+log.String(), "user-secret")
}

func TestEachRequestForwardsItsOwnHeaders(t *testing.T) {
	s, far := overHTTP(t)
	s.ForwardHeaders = []string{"X-User-Key"}
	url, _ := serveKind(t, server.Config{}, kindOf(t, s))
	agent, err := mcpconn.Dial(t.Context(), mcpconn.Config{URL: url + "/mcp"})
	require.NoError(t, err)
	defer agent.Close()
	for _, key := range [][]string{{"first"}, {"second"}, nil} {
		_, err := agent.Call(mcpconn.WithHeader(t.Context(), http.Header{"X-User-Key": key}), "up__total", nil)
		require.NoError(t, err)
		requests := far.seen()
		require.Equal(t, key, requests[len(requests)-1]["X-User-Key"])
	}
}

func TestTheCallThatReplacesAnUpstreamCarriesTheNewID(t *testing.T) {
	var mu sync.Mutex
	var ids []string
	var failPing atomic.Bool
	_, sessions := overHTTP(t)
	far := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if bytes.Contains(body, []byte(`"ping"`)) && failPing.Swap(false) {
			w.WriteHeader(http.StatusBadGateway)
			return
		} else if bytes.Contains(body, []byte(`"tools/call"`)) {
			mu.Lock()
			ids = append(ids, r.Header.Get("X-Session-Id"))
			mu.Unlock()
		}
		sessions.ServeHTTP(w, r)
	}))
	url, _ := serveKind(t, server.Config{}, kindOf(t, mount.Server{Label: "up", URL: far}))
	agent, err := mcpconn.Dial(t.Context(), mcpconn.Config{URL: url + "/mcp", PreferSession: true})
	require.NoError(t, err)
	defer agent.Close()

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err = agent.Call(mcpconn.WithProgress(ctx, func(float64, float64, string) {
		failPing.Store(true)
		cancel()
	}), "up__hang", nil)
	require.ErrorIs(t, err, context.Canceled)
	for range 2 {
		_, err = agent.Call(t.Context(), "up__total", nil)
		require.NoError(t, err)
	}
	mu.Lock()
	defer mu.Unlock()
	require.Len(t, ids, 3)
	require.NotEqual(t, ids[0], ids[1])
	require.Equal(t, ids[1], ids[2])
}

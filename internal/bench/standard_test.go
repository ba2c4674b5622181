package bench

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/server"
)

const (
	goodInitialized = `{"jsonrpc":"2.0","id":"initialize","result":{"protocolVersion":"2025-11-25"}}`
	goodStandard    = `{"jsonrpc":"2.0","id":"MESSAGE","result":{"content":[{"type":"text","text":"MESSAGE"}]}}`
)

func event(data string) string { return "event: message\ndata: " + data + "\n\n" }

// serveStreams is a mock of standard MCP. It answers each call with the events that answer returns.
func serveStreams(t *testing.T, handshake string, answer func() string) Options {
	t.Helper()
	opts := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		switch {
		case string(request) == initialize:
			w.Header().Set(sessionHeader, "one")
			_, _ = io.WriteString(w, event(handshake))
		case r.Header.Get(sessionHeader) != "one" || r.Header.Get(versionHeader) != SessionRevision:
			w.WriteHeader(http.StatusBadRequest)
		case r.Method == http.MethodDelete:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case string(request) == initialized:
			w.WriteHeader(http.StatusAccepted)
		default:
			_, _ = io.WriteString(w, strings.ReplaceAll(answer(), "MESSAGE", string(anyMessage.Find(request))))
		}
	}))
	opts.Scenario = MCP
	return opts
}

func TestALyingMCPServerIsCaught(t *testing.T) {
	spoiled := func(from, to string) string { return event(strings.Replace(goodStandard, from, to, 1)) }
	for _, tt := range []struct{ name, lie, want string }{
		{"another id", spoiled("MESSAGE", firstMessage), "the id is not"},
		{"an earlier echo", spoiled(`"text":"MESSAGE`, `"text":"`+firstMessage), "another request's message"},
		{"isError", spoiled(`"content"`, `"isError":true,"content"`), "the tool failed"},
		{"no content", spoiled(`"content"`, `"data"`), "content is not"},
		{"a reply too many", event(goodStandard) + event(goodStandard), "has 2 responses"},
		{"an unfinished event", "data: " + goodStandard + "\n", "has 0 responses"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			var replies atomic.Int64
			_, err := Run(t.Context(), serveStreams(t, goodInitialized, func() string {
				if replies.Add(1) == 10 {
					return tt.lie
				}
				return event(goodStandard)
			}))
			require.ErrorContains(t, err, tt.want)
		})
	}
}

func TestEveryFormOfEventStreamPasses(t *testing.T) {
	for name, stream := range map[string]string{
		"CRLF":              strings.ReplaceAll(event(goodStandard), "\n", "\r\n"),
		"a priming event":   "id: 1\ndata:\n\n" + event(goodStandard),
		"a comment":         ": ping\n\n" + event(goodStandard),
		"a notification":    event(`{"jsonrpc":"2.0","method":"notifications/message"}`) + event(goodStandard),
		"data on two lines": event(strings.Replace(goodStandard, ",", ",\ndata:", 1)),
	} {
		_, err := runBriefly(t, serveStreams(t, goodInitialized, func() string { return stream }))
		require.NoError(t, err, name)
	}
}

func TestAnotherRevisionIsRefused(t *testing.T) {
	older := strings.Replace(goodInitialized, SessionRevision, "2025-03-26", 1)
	_, err := runBriefly(t, serveStreams(t, older, func() string { return event(goodStandard) }))
	require.ErrorContains(t, err, "did not agree to MCP 2025-11-25")
}

func TestMCPSessionsAreEndedAfterAnyRun(t *testing.T) {
	good := serveGymd(t, server.Config{MaxSessions: 1})
	good.Scenario = MCP
	bad := good
	bad.Action = `{"tool_name":"missing"}`
	for range 2 {
		_, err := runBriefly(t, bad)
		require.ErrorContains(t, err, "no tool named")
		_, err = runBriefly(t, good)
		assert.NoError(t, err)
	}
}

package mcpregistry_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/cmd/gymd/internal/mcpregistry"
)

func TestSearchReadsPagesUntilItsLimit(t *testing.T) {
	var servers []object
	for i := range 250 {
		servers = append(servers, object{"name": fmt.Sprint("com.example/tool", i), "version": "1.0.0", "description": "A tool."})
	}
	for _, tc := range []struct {
		term                   string
		limit, found, requests int
		more                   bool
	}{
		{"tool", 5, 5, 1, true},
		{"tool", 100, 100, 2, true},
		{"tool", 250, 250, 3, false},
		{"tool", 1000, 250, 3, false},
		{" tool24 ", 20, 11, 1, false},
		{"tool&search=tool", 20, 0, 1, false},
	} {
		reg := &registry{listings: listingsOf(t, servers...), pageLen: 100}
		found, err := mcpregistry.Search(t.Context(), reg.start(t)+"/", tc.term, tc.limit)
		require.NoError(t, err)
		assert.Equal(t, []any{tc.found, tc.more, tc.requests}, []any{found.Len(), found.More, reg.requests}, "%+v", tc)
	}
}

func TestSearchSaysWhatIsWrongWithARegistry(t *testing.T) {
	reply := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, status) }
	}
	for want, handler := range map[string]http.HandlerFunc{
		`422 Unprocessable Entity: too short\x1b[2J`: reply(422, `{"detail":"too short\u001b[2J"}`),
		"500 Internal Server Error: down":            reply(500, `{"error":"down"}`),
		"404 Not Found":                              reply(404, "<html>"),
		"invalid character '<'":                      reply(200, "<html>"),
		"not a list of servers":                      reply(200, `{"status":"healthy"}`),
		"a server has no name":                       reply(200, `{"servers":[{"name":"an/older-form"}]}`),
		"larger than 8 MiB":                          reply(200, strings.Repeat(" ", 9<<20)),
		"the same page twice":                        reply(200, `{"servers":[],"metadata":{"nextCursor":"a"}}`),
		"after 100 pages": func(w http.ResponseWriter, r *http.Request) {
			_, _ = fmt.Fprintf(w, `{"servers":[],"metadata":{"nextCursor":"%sa"}}`, r.FormValue("cursor"))
		},
		"EOF": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		url := strings.Replace(serve(t, handler), "//", "//user:hunter2@", 1) + "?key=hunter2"
		_, err := mcpregistry.Search(t.Context(), url, "tool", 20)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestSearchEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	url := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	_, err := mcpregistry.Search(ctx, url, "tool", 20)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestSearchRefusesBadArgumentsWithoutAsking(t *testing.T) {
	reg := new(registry)
	url := reg.start(t)
	for _, tc := range []struct {
		url, term string
		limit     int
		want      string
	}{
		{strings.TrimPrefix(url, "http://"), "tool", 1, "http or https URL"},
		{url, " ", 1, "the term is empty"},
		{url, "tool", 0, "from 1 to 1000"},
		{url, "tool", 1001, "from 1 to 1000"},
	} {
		_, err := mcpregistry.Search(t.Context(), tc.url, tc.term, tc.limit)
		require.ErrorContains(t, err, tc.want)
	}
	assert.Zero(t, reg.requests)
}

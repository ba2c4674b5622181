package mcpregistry_test

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

type object = map[string]any

// A registry serves GET /v0.1/servers as the registry's OpenAPI file of 2025-12-01 describes it.
type registry struct {
	listings []json.RawMessage
	pageLen  int  // the most that it puts on a page, whatever the request's limit
	lax      bool // it ignores the version in a query
	requests int
}

func (reg *registry) start(t testing.TB) string {
	mux := http.NewServeMux()
	mux.Handle("GET /v0.1/servers", reg)
	return serve(t, mux.ServeHTTP)
}

func (reg *registry) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reg.requests++
	query := r.URL.Query()
	limit, err := strconv.Atoi(query.Get("limit"))
	if err != nil || limit < 1 || limit > 100 {
		http.Error(w, `{"error":"limit must be from 1 to 100"}`, http.StatusUnprocessableEntity)
		return
	}
	cursor, _ := base64.StdEncoding.DecodeString(query.Get("cursor"))
	next, _ := strconv.Atoi(strings.TrimPrefix(string(cursor), ">>>???")) // which is + and / in base64
	page := []json.RawMessage{}
	for ; next < len(reg.listings) && len(page) < min(limit, reg.pageLen); next++ {
		var l struct {
			Server struct{ Name string }
			Meta   map[string]struct{ IsLatest *bool } `json:"_meta"`
		}
		_ = json.Unmarshal(reg.listings[next], &l)
		latest := l.Meta["io.modelcontextprotocol.registry/official"].IsLatest
		if strings.Contains(l.Server.Name, query.Get("search")) && (reg.lax || query.Get("version") != "latest" || latest == nil || *latest) {
			page = append(page, reg.listings[next])
		}
	}
	metadata := object{"count": len(page)}
	if next < len(reg.listings) {
		metadata["nextCursor"] = base64.StdEncoding.EncodeToString([]byte(">>>???" + strconv.Itoa(next)))
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(object{"servers": page, "metadata": metadata})
}

func serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func sampleListings(t testing.TB) (listings []json.RawMessage) {
	data, err := os.ReadFile("testdata/servers.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &listings))
	return listings
}

func listingsOf(t testing.TB, servers ...object) (listings []json.RawMessage) {
	for _, server := range servers {
		data, err := json.Marshal(object{"server": server})
		require.NoError(t, err)
		listings = append(listings, data)
	}
	return listings
}

package server_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envs/echo"
	"github.com/gymd-dev/gymd/server"
)

// A tardyBody reports its end late, as any does if its reader loses the core at that moment.
type tardyBody struct {
	io.ReadCloser
	drained bool
}

func (b *tardyBody) Read(p []byte) (int, error) {
	if b.drained {
		time.Sleep(100 * time.Millisecond)
		return b.ReadCloser.Read(p)
	}
	n, err := b.ReadCloser.Read(p)
	if b.drained = err != nil; b.drained {
		err = nil
	}
	return n, err
}

// net/http closes a request's body when its reply starts. A forwarder that was still
// reading it would drop the peer's connection, and with it the reply to a step that has run.
func TestAForwardedReplyMayStartBeforeTheBodysEndIsSeen(t *testing.T) {
	owner := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.NoError(t, http.NewResponseController(w).Flush())
		time.Sleep(300 * time.Millisecond)
		_, _ = w.Write(body)
	}))
	defer owner.Close()
	gym, err := server.New(server.Config{Replica: "b", Peers: map[string]string{"a": owner.URL}}, echo.Kind)
	require.NoError(t, err)
	defer gym.Close()
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r = r.WithContext(r.Context())
		r.Body = &tardyBody{ReadCloser: r.Body}
		gym.ServeHTTP(w, r)
	}))
	defer front.Close()

	sent := strings.Repeat("x", 20_000) // more than a transport buffers
	res, err := front.Client().Post(front.URL+"/mcp/a.X", "application/json", strings.NewReader(sent))
	require.NoError(t, err)
	defer res.Body.Close()
	got, err := io.ReadAll(res.Body)
	require.NoError(t, err)
	assert.Equal(t, sent, string(got))
}

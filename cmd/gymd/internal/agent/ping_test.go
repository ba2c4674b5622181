package agent

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/mcpconn"
	"github.com/gymd-dev/gymd/internal/test/testenv"
	gymd "github.com/gymd-dev/gymd/server"
)

func TestACallWaitsForAsLongAsPingsAreAnswered(t *testing.T) {
	defer func(old time.Duration) { pingInterval = old }(pingInterval)
	pingInterval = 10 * time.Millisecond
	lab := testenv.New(t)
	s, err := gymd.New(gymd.Config{}, lab.Kind)
	require.NoError(t, err)
	var pings atomic.Int64
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if len(lab.Blocked) > 0 && pings.Add(1) > 3 {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		s.ServeHTTP(w, r)
	}))
	defer web.Close()
	defer s.Close()
	source, err := Dial(t.Context(), mcpconn.Config{URL: web.URL + "/mcp"}, nil, 0)
	require.NoError(t, err)
	defer source.Close()
	_, err = source.Call(t.Context(), "wait", "{}")
	require.ErrorContains(t, err, "stopped answering pings")
	require.Greater(t, pings.Load(), int64(3))
}

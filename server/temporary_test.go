package server_test

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/server"
)

// Temporary sessions, such as that of stdio, are numbered from 1.
func TestATemporarySessionCannotBeReachedByItsNumber(t *testing.T) {
	r := start(t, server.Config{})
	in, host := io.Pipe()
	served := make(chan error)
	go func() { served <- r.server.ServeStdio(t.Context(), in, io.Discard) }()
	_, err := io.WriteString(host, "\n") // it is read once the session is open
	require.NoError(t, err)

	assert.EqualValues(t, 1, r.request("GET /sessions", "").at("active_sessions"))
	assert.Equal(t, 404, r.request("GET /state?session_id=1", "").status)
	assert.Equal(t, 404, r.request("DELETE /sessions/1", "").status)
	require.NoError(t, host.Close())
	require.NoError(t, <-served)
}

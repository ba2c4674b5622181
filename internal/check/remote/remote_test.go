package remote_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envs/catch"
	"github.com/gymd-dev/gymd/envs/echo"
	"github.com/gymd-dev/gymd/internal/check"
	"github.com/gymd-dev/gymd/internal/check/remote"
	"github.com/gymd-dev/gymd/server"
)

func newServer(t *testing.T, config server.Config, kind *envcore.Kind) http.Handler {
	s, err := server.New(config, kind)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func listen(t *testing.T, handler http.Handler) string {
	s := httptest.NewServer(handler)
	t.Cleanup(s.Close)
	return s.URL
}

func TestTheTokenOpensAServer(t *testing.T) {
	url := listen(t, newServer(t, server.Config{Token: "a-token-for-trainers"}, catch.Kind))
	_, err := remote.Run(t.Context(), url, "", check.Options{})
	assert.ErrorContains(t, err, "the trainers' token")

	report, err := remote.Run(t.Context(), "ws"+strings.TrimPrefix(url, "http")+"/catch/ws", "a-token-for-trainers", check.Options{})
	require.NoError(t, err)
	assert.Contains(t, report.String(), "9 passed")
}

func TestWhatCannotBeCheckedIsAnError(t *testing.T) {
	url := listen(t, newServer(t, server.Config{Mode: envcore.Production}, catch.Kind))
	_, err := remote.Run(t.Context(), url, "", check.Options{})
	assert.ErrorContains(t, err, "production mode")
	_, err = remote.Run(t.Context(), url+"?session_id=1", "", check.Options{})
	assert.ErrorContains(t, err, "no query")
}

func TestOutputSchemasComeFromMCP(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("/", newServer(t, server.Config{}, echo.Kind))
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"result":{"tools":[{"name":"echo_message","outputSchema":{"required":["missing"]}}]}}`)
	})
	report, err := remote.Run(t.Context(), listen(t, mux), "", check.Options{})
	require.NoError(t, err)
	require.Len(t, report.Findings, 1)
	assert.Contains(t, report.Findings[0].Message, "the result of echo_message does not fit")
}

func TestARewardThatJSONCannotHoldIsBlamedOnRewards(t *testing.T) {
	for _, reward := range []string{"NaN", "-Infinity", "1e999"} {
		mux := http.NewServeMux()
		mux.HandleFunc("/schema", func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, `{"action":{},"observation":{},"state":{}}`)
		})
		mux.HandleFunc("/ws", func(w http.ResponseWriter, r *http.Request) { payEachStep(w, r, reward) })
		report, err := remote.Run(t.Context(), listen(t, mux), "", check.Options{})
		require.NoError(t, err)
		require.NotEmpty(t, report.Findings)
		for _, finding := range report.Findings {
			assert.Equal(t, "rewards", finding.Check, finding.Message)
			assert.Len(t, finding.Requests, 2)
		}
	}
}

func payEachStep(w http.ResponseWriter, r *http.Request, reward string) {
	ws, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer ws.Close()
	for {
		_, message, err := ws.ReadMessage()
		reply := `{"type":"observation","data":{"observation":{}}}`
		switch {
		case err != nil || bytes.Contains(message, []byte(`"close"`)):
			return
		case bytes.Contains(message, []byte(`"state"`)):
			reply = `{"type":"state","data":{}}`
		case bytes.Contains(message, []byte(`"step"`)):
			reply = `{"type":"observation","data":{"observation":{},"reward":` + reward + `}}`
		}
		_ = ws.WriteMessage(websocket.TextMessage, []byte(reply)) // the next read fails too
	}
}

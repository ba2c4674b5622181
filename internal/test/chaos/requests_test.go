package chaos_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
)

// web opens a connection for each request, as many separate clients would.
var web = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}

type response struct {
	status int
	header http.Header
	body   string
}

// send takes headers as names and values in turn.
func send(t *testing.T, method, url, body string, headers ...string) response {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	require.NoError(t, err)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/event-stream")
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	res, err := web.Do(req)
	require.NoError(t, err)
	defer res.Body.Close()
	text, err := io.ReadAll(res.Body)
	require.NoError(t, err)
	return response{res.StatusCode, res.Header, string(text)}
}

func get(t *testing.T, url string) response {
	t.Helper()
	return send(t, http.MethodGet, url, "")
}

func post(t *testing.T, url, body string, headers ...string) response {
	t.Helper()
	return send(t, http.MethodPost, url, body, headers...)
}

type socket struct {
	*websocket.Conn
	t *testing.T
}

func dial(t *testing.T, url string) socket {
	t.Helper()
	conn, res, err := websocket.DefaultDialer.DialContext(t.Context(), "ws"+strings.TrimPrefix(url, "http"), nil)
	require.NoError(t, err)
	require.NoError(t, res.Body.Close())
	require.NoError(t, conn.SetReadDeadline(time.Now().Add(2*time.Minute)))
	t.Cleanup(func() { _ = conn.Close() })
	return socket{conn, t}
}

func (s socket) ask(message string) string {
	s.t.Helper()
	require.NoError(s.t, s.WriteMessage(websocket.TextMessage, []byte(message)))
	_, reply, err := s.ReadMessage()
	require.NoError(s.t, err)
	return string(reply)
}

func (s socket) requireClosed(code int) {
	s.t.Helper()
	_, message, err := s.ReadMessage()
	require.True(s.t, websocket.IsCloseError(err, code), "want close code %d, got %q, %v", code, message, err)
}

// A created is what the dialect's openenv/session/create returns.
type created struct {
	ID       string `json:"session_id"`
	AgentURL string `json:"agent_url"`
}

func createSession(t *testing.T, url string) created {
	t.Helper()
	var reply struct{ Result created }
	body := post(t, url+"/mcp", `{"jsonrpc":"2.0","id":1,"method":"openenv/session/create"}`).body
	require.NoError(t, json.Unmarshal([]byte(body), &reply))
	require.NotEmpty(t, reply.Result.ID, body)
	return reply.Result
}

// connectMCP opens the SDK's client. Revision 2024-11-05 gets the SSE transport.
func connectMCP(t *testing.T, url, revision string) *mcp.ClientSession {
	t.Helper()
	var transport mcp.Transport = &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: web}
	if revision == "2024-11-05" {
		transport = &mcp.SSEClientTransport{Endpoint: url, HTTPClient: web}
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "chaos"}, nil).Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	require.NoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	require.Equal(t, revision, session.InitializeResult().ProtocolVersion)
	return session
}

// The rest plays Connect Four along the bottom row, so that a reply shows every move before it.

func moveOnSocket(column int) string {
	return fmt.Sprintf(`{"type":"step","data":{"column":%d}}`, column)
}

func moveOverHTTP(column int) string { return fmt.Sprintf(`{"action":{"column":%d}}`, column) }

func moveInDialect(id string, column int) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"act","arguments":{"column":%d},"session_id":%q}}`, column, id)
}

func moveInMCP(t *testing.T, session *mcp.ClientSession, column int) string {
	t.Helper()
	res, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "act", Arguments: object{"column": column}})
	require.NoError(t, err)
	text, err := json.Marshal(res)
	require.NoError(t, err)
	return string(text)
}

// requireMovesUpTo checks that the board has one disc in each column up to the given one, and no other.
func requireMovesUpTo(t *testing.T, column int, reply string) {
	t.Helper()
	bottom := strings.Split("0000000", "")
	copy(bottom, []string{"1", "-1", "1", "-1", "1", "-1", "1"}[:column+1])
	require.Contains(t, reply, "[0,0,0,0,0,0,0],["+strings.Join(bottom, ",")+"]]")
}

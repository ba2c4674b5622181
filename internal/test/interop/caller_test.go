package interop_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/require"
)

const replyTimeout = 30 * time.Second

var (
	sessionMember = regexp.MustCompile(`"session_id":\s*"([^"]+)"`)
	uuid          = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
)

// A caller plays the script to one server. It uses none of gymd's wire code.
type caller struct {
	t       *testing.T
	url     string
	sockets map[string]*websocket.Conn
	session string // the last session_id that the server sent
}

func newCaller(t *testing.T, url string) *caller {
	return &caller{t: t, url: url, sockets: map[string]*websocket.Conn{}, session: "none"}
}

// play makes a request and returns all that came back as one JSON value.
func (c *caller) play(e *exchange) any {
	fill := strings.NewReplacer("$SESSION", c.session).Replace
	switch e.verb {
	case "open":
		return c.open(e.target, fill(e.body))
	case "send":
		require.Contains(c.t, c.sockets, e.target, "line %d", e.line)
		_ = c.sockets[e.target].WriteMessage(websocket.TextMessage, []byte(fill(e.body))) // a refusal may be waiting to be read
		return c.receive(e)
	case "read":
		return c.receive(e)
	}
	return c.request(e.verb, fill(e.target), fill(e.body))
}

func (c *caller) open(name, path string) any {
	socket, resp, err := websocket.DefaultDialer.DialContext(c.t.Context(), "ws"+strings.TrimPrefix(c.url, "http")+path, nil)
	require.NotNil(c.t, resp, "opening %s: %v", path, err)
	require.NoError(c.t, resp.Body.Close())
	if err == nil {
		c.sockets[name] = socket
		c.t.Cleanup(func() { _ = socket.Close() })
	}
	return map[string]any{"status": resp.StatusCode}
}

func (c *caller) receive(e *exchange) any {
	socket := c.sockets[e.target]
	require.NoError(c.t, socket.SetReadDeadline(time.Now().Add(replyTimeout)))
	_, message, err := socket.ReadMessage()
	if closed, ok := errors.AsType[*websocket.CloseError](err); ok {
		return map[string]any{"close_code": closed.Code}
	}
	require.NoError(c.t, err, "line %d, on %s", e.line, c.url)
	return c.decode(message)
}

func (c *caller) request(method, path, body string) any {
	req, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(body))
	require.NoError(c.t, err)
	req.Header.Set("Content-Type", "application/json")
	resp, err := (&http.Client{Timeout: replyTimeout}).Do(req)
	require.NoError(c.t, err)
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	require.NoError(c.t, err)
	return map[string]any{"status": resp.StatusCode, "body": c.decode(reply)}
}

// decode reads a reply, with its random ids made the same for both servers.
// A reply that is not JSON becomes a string.
func (c *caller) decode(reply []byte) any {
	text := string(reply)
	if match := sessionMember.FindStringSubmatch(text); match != nil {
		c.session = match[1]
		text = strings.ReplaceAll(text, c.session, "$SESSION")
	}
	text = uuid.ReplaceAllLiteralString(text, "$UUID")
	var value any
	if json.Unmarshal([]byte(text), &value) != nil {
		return text
	}
	return value
}

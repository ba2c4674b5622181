package wire

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAServersURLIsReadAsUsersGiveIt(t *testing.T) {
	for text, want := range map[string]string{
		"127.0.0.1:8000":            "ws://127.0.0.1:8000/ws",
		"http://host/":              "ws://host/ws",
		"ws://host/ws":              "ws://host/ws",
		"https://host/catch/ws/":    "wss://host/catch/ws",
		"wss://host/a%2Fb/ws?key=1": "wss://host/a%2Fb/ws?key=1",
		"http://host/news":          "ws://host/news/ws",
	} {
		base, err := BaseURL(text, "/ws")
		require.NoError(t, err, text)
		assert.Equal(t, want, RouteURL(*base, "/ws").String())
	}
	for _, text := range []string{"", "ftp://user:hunter2@host", "http://user:hunter2@host:port"} {
		_, err := BaseURL(text)
		require.ErrorContains(t, err, "must be a URL", text)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

package wire

import (
	"errors"
	"net/url"
	"strings"
)

var httpSchemes = map[string]string{"http": "http", "ws": "http", "https": "https", "wss": "https"}

// BaseURL reads a server's URL as users give it: perhaps with no scheme or a WebSocket's, and perhaps ending in one
// of the routes. The result has http or https, and no route or last slash. The error doesn't quote a password.
func BaseURL(text string, routes ...string) (*url.URL, error) {
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || httpSchemes[u.Scheme] == "" {
		return nil, errors.New("the server's address must be a URL such as http://127.0.0.1:8000, with http, https, ws or wss")
	}
	u.Scheme = httpSchemes[u.Scheme]
	for _, end := range append([]string{"/"}, routes...) {
		u.Path, u.RawPath = strings.TrimSuffix(u.Path, end), strings.TrimSuffix(u.RawPath, end)
	}
	return u, nil
}

// RouteURL adds a route to a URL from [BaseURL]. That of /ws gets a WebSocket's scheme.
func RouteURL(base url.URL, route string) *url.URL {
	if route == "/ws" {
		base.Scheme = strings.Replace(base.Scheme, "http", "ws", 1)
	}
	base.Path, base.RawPath = base.Path+route, base.EscapedPath()+route
	return &base
}

package mcpconn

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"
)

const maxRedirects = 5

func sameOrigin(a, b *url.URL) bool {
	usual := map[string]string{"http": "80", "https": "443"}[a.Scheme]
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && cmp.Or(a.Port(), usual) == cmp.Or(b.Port(), usual)
}

// send follows a 307 or 308 within the origin, as from /mcp to /mcp/. Any other redirect is the response.
func (l *httpLink) send(req *http.Request) (*http.Response, error) {
	for range maxRedirects + 1 {
		res, err := l.next.RoundTrip(req)
		if err != nil || (res.StatusCode != http.StatusTemporaryRedirect && res.StatusCode != http.StatusPermanentRedirect) {
			return res, err
		}
		target, _ := res.Location()
		if target == nil || !sameOrigin(target, l.origin) {
			return res, nil
		}
		res.Body.Close()
		req = req.Clone(req.Context())
		if req.URL = target; req.GetBody != nil {
			if req.Body, err = req.GetBody(); err != nil {
				return nil, err
			}
		}
	}
	return nil, errors.New("the server redirects in a loop")
}

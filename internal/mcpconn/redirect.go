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

// checkRedirect allows a 307 or 308 within the origin, as from /mcp to /mcp/. Any other redirect is the response.
func checkRedirect(next *http.Request, via []*http.Request) error {
	status := next.Response.StatusCode
	if (status != http.StatusTemporaryRedirect && status != http.StatusPermanentRedirect) || !sameOrigin(next.URL, via[0].URL) {
		return http.ErrUseLastResponse
	} else if len(via) > maxRedirects {
		return errors.New("the server redirects in a loop")
	}
	next.Header = via[0].Header // with no Referer, which would repeat the URL's query
	return nil
}

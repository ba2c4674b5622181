package server

import (
	"net/http"
	"strings"

	"github.com/gymd-dev/gymd/server/internal/console"
)

// serveConsole needs no token: a browser can't send one for a page, and the files are the same on every server.
func (c caller) serveConsole(w http.ResponseWriter, r *http.Request) {
	switch file := r.PathValue("file"); {
	case file != "":
		if !console.ServeFile(w, r, file) {
			c.notFound(w, r)
		}
	case r.Pattern == "/web":
		console.ServePage(w, r)
	default:
		c.redirectToConsole(w, r)
	}
}

// redirectToConsole sends /web/ and /NAME/web to the one page, from which all routes are a relative
// link away. So is the page itself from here, since a proxy's prefix is unknown.
func (c caller) redirectToConsole(w http.ResponseWriter, r *http.Request) {
	location := strings.Repeat("../", strings.Count(r.Pattern, "/")-1) + "web"
	if !strings.HasPrefix(r.Pattern, "/web/") {
		location += "#/play/" + c.kind.Name()
	}
	w.Header().Set("Location", location)
	w.WriteHeader(http.StatusFound)
}

package server

import (
	"net/http"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/console"
)

// consoleRoutes are the console's files, and the routes with which it or any trainer watches a server.
func consoleRoutes() []route {
	get, post := []string{http.MethodGet}, []string{http.MethodPost}
	return []route{
		{"/sessions", get, trainers, "Count the open sessions, and list a page of them.", caller.serveSessions},
		{"/episodes", get, trainers, "List stored episodes, newest first.", caller.serveEpisodes},
		{"/episodes/{id}", get, trainers, "Get a stored episode, with a page of its entries.", caller.serveEpisode},
		{"/episodes/{id}/fork", post, trainers, "Open a session that goes on from a step of a stored episode.", caller.serveEpisodeFork},
		{"/web", get, anyone, "Open the web console.", caller.serveConsole},
		{"/web/{file...}", get, anyone, "Get a file of the web console.", caller.serveConsole},
	}
}

// serveConsole needs no token: a browser can't send one for a page, and the files are the same on every server.
func (c caller) serveConsole(w http.ResponseWriter, r *http.Request) {
	if c.config.Mode == envcore.Production {
		c.notFound(w, r)
		return
	}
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

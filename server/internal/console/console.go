// Package console holds the files of the web console, which are served as they are written.
// docs/console.md describes it. It uses only routes that any trainer has. A game's board is a module in static/boards.
// The tests drive the browser that GYMD_CHROMIUM names, and skip without it.
package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"
)

var (
	//go:embed index.html
	page []byte

	//go:embed static
	static embed.FS
)

// policy lets the page load and call only its own server. With Trusted Types and no policy
// to make one, a browser refuses to turn any string into markup or code.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// contentTypes doesn't depend on the machine, as package mime does.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".svg":  "image/svg+xml",
}

// Serve serves the routes /web and /web/{file...}, also under the prefix of the environment env. They need no token:
// a browser can't send one for a page, and the files are the same on every server. If there is no such file,
// it writes nothing and returns false.
func Serve(w http.ResponseWriter, r *http.Request, env string) bool {
	switch file := r.PathValue("file"); {
	case file != "":
		content, err := static.ReadFile("static/" + file)
		if err != nil {
			return false
		}
		serve(w, r, path.Ext(file), content)
	case r.Pattern == "/web":
		serve(w, r, ".html", page)
	default: // /web/ and /NAME/web lead to the one page, by a relative link since a proxy's prefix is unknown
		location := strings.Repeat("../", strings.Count(r.Pattern, "/")-1) + "web"
		if !strings.HasPrefix(r.Pattern, "/web/") {
			location += "#/play/" + env
		}
		w.Header().Set("Location", location)
		w.WriteHeader(http.StatusFound)
	}
	return true
}

func serve(w http.ResponseWriter, r *http.Request, extension string, content []byte) {
	h := w.Header()
	h.Set("Content-Type", contentTypes[extension])
	h.Set("Content-Security-Policy", policy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cache-Control", "no-cache") // or an upgrade could mix old modules with new
	h.Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

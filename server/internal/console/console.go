// Package console holds the files of the web console, which are served as they are written.
// docs/console.md describes it.
package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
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
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// contentTypes doesn't depend on the machine, as package mime does.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".svg":  "image/svg+xml",
}

// ServePage serves the page. It must be at a path that ends in /web, with its files under /web/.
func ServePage(w http.ResponseWriter, r *http.Request) { serve(w, r, ".html", page) }

// ServeFile serves a file that the page loads. If there is none, it writes nothing and returns false.
func ServeFile(w http.ResponseWriter, r *http.Request, name string) bool {
	content, err := static.ReadFile("static/" + name)
	if err == nil {
		serve(w, r, path.Ext(name), content)
	}
	return err == nil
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

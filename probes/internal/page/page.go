// Package page serves the status page: static files that draw the diagnostics routes beside them.
package page

import (
	"cmp"
	"embed"
	"net/http"
	"path"
	"strconv"
)

// policy lets the page load its own files and ask its own origin, and nothing else. With Trusted Types required and
// no policy allowed, the browser refuses every way of turning text into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'self'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed static
var files embed.FS

// mediaTypes stands in for package mime, whose answers depend on the host: a browser runs no module that a Windows
// registry calls text/plain.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// Serve answers with the page if name is empty, or else with one of its files, such as "assets/main.js". The page uses
// relative URLs only, and expects the routes report, history and errors beside itself.
func Serve(w http.ResponseWriter, r *http.Request, name string) {
	name = cmp.Or(name, "index.html")
	content, err := files.ReadFile("static/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	header := w.Header()
	header.Set("Content-Type", mediaTypes[path.Ext(name)])
	header.Set("Content-Length", strconv.Itoa(len(content)))
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	_, _ = w.Write(content) // a browser that has gone away needs no answer
}

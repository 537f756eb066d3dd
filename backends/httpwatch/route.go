package httpwatch

import (
	"cmp"
	"net/http"
	"strings"
)

// SetRoute names the route of a request that a watched handler is serving. It is for a router that has found
// the route by the time its middleware runs, as gin and echo have:
//
//	engine.Use(func(c *gin.Context) { httpwatch.SetRoute(c.Request, c.FullPath()) })
//
// The pattern must never be a raw path. If it starts with "/", the request's method is put before it.
// SetRoute does nothing for an empty pattern, or for a request that is not watched or has an exact route already.
func SetRoute(r *http.Request, pattern string) {
	if visit := visitOf(r.Context()); visit != nil {
		visit.refine(withMethod(r.Method, pattern), r)
	}
}

// withMethod gives a pattern the form that [http.ServeMux] uses. Only the usual methods get routes of their
// own, since some routers report a pattern for any method that a caller makes up.
func withMethod(method, pattern string) string {
	switch method {
	case http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete:
		if strings.HasPrefix(pattern, "/") {
			return method + " " + pattern
		}
	}
	return pattern
}

// isCatchAll reports whether a route takes every path below it, so that another router may be behind it.
func isCatchAll(route string) bool {
	return route == "" || strings.HasSuffix(route, "/") || strings.HasSuffix(route, "/*") || strings.HasSuffix(route, "...}")
}

// routeBefore returns what can be known of a request's route without serving the request.
func (h *handler) routeBefore(r *http.Request) string {
	switch {
	case h.routeBy != nil:
		return h.routeBy(withChiRouting(h.next, r))
	case r.Method == http.MethodConnect:
		return http.MethodConnect // for one that it redirects, a mux gives the raw path as the pattern
	}
	route, isRouter := patternOf(h.next, r)
	if !isRouter {
		route = r.Pattern // of a router that this handler is mounted in
	}
	if isCatchAll(route) && (route != "" || !isRouter) {
		return cmp.Or(h.hiddenPattern(route, r), route)
	}
	return route
}

// patternOf asks a router for a request's pattern, and goes on into a router that is mounted in a mux.
func patternOf(router http.Handler, r *http.Request) (pattern string, isRouter bool) {
	switch router := router.(type) {
	case *handler:
		return patternOf(router.next, r)
	case *http.ServeMux:
		next, mount := router.Handler(r)
		inner, _ := patternOf(next, r)
		return cmp.Or(inner, mount), true
	default:
		return chiPattern(router, r)
	}
}

// hiddenPattern asks the muxes of [RoutesOf] about a request that went to the catch-all route mount. Middleware
// may strip the mount's prefix or leave it, so both paths are tried, and an exact pattern is preferred.
func (h *handler) hiddenPattern(mount string, r *http.Request) (best string) {
	prefix := prefixOf(mount)
	for _, mux := range h.hidden {
		pattern, _ := patternOf(mux, r)
		if isCatchAll(pattern) && prefix != "" {
			stripped, _ := patternOf(mux, withoutSegments(r, strings.Count(prefix, "/")))
			pattern = cmp.Or(under(prefix, stripped), pattern)
		}
		if !isCatchAll(pattern) {
			return pattern
		}
		best = cmp.Or(best, pattern)
	}
	return best
}

// prefixOf returns the path at which a catch-all route is mounted: "/api" for "GET /api/".
func prefixOf(mount string) string {
	start := strings.Index(mount, "/")
	if start < 0 {
		return ""
	}
	return mount[start:strings.LastIndex(mount, "/")]
}

// under puts a prefix before a pattern's path, so that like routes under "/v1" and "/v2" stay apart.
func under(prefix, pattern string) string {
	return strings.Replace(pattern, "/", prefix+"/", 1)
}

func withoutSegments(r *http.Request, count int) *http.Request {
	segments := strings.SplitN(r.URL.Path, "/", count+2) // the first is empty
	shorter, url := *r, *r.URL
	url.Path, url.RawPath = "/"+segments[len(segments)-1], ""
	shorter.URL = &url
	return &shorter
}

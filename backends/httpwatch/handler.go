// Package httpwatch watches both ends of net/http: the routes that a node serves, and the services that it calls.
//
//	handler, err := httpwatch.Handler(health, "api", mux)
//	transport, err := httpwatch.Transport(health, "payments", http.DefaultTransport)
package httpwatch

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/nodehealth/nodehealth/actors"
)

// An Option changes how a server is watched.
type Option func(*handler)

// RouteBy names the routes of a router other than [http.ServeMux]. route must return a pattern, and never a raw
// path. It is called before a request is served and, if it returns nothing then, again afterwards.
func RouteBy(route func(*http.Request) string) Option {
	return func(h *handler) { h.route, h.byPattern = route, false }
}

// RoutesOf names the routes by the patterns of a mux that middleware hides from [Handler]. Without it a request
// to such a mux has its route only once it has ended, so one that is stuck shows as "other". So does every
// request if the middleware passes a copy of it on, as [http.Request.WithContext] makes.
func RoutesOf(mux *http.ServeMux) Option {
	return func(h *handler) {
		if h.route, h.byPattern = nil, true; mux != nil {
			h.route = func(r *http.Request) string { return patternOf(mux, r) }
		}
	}
}

// RouteOptions passes options such as [actors.NotCritical] and [actors.Override] to the server's component.
func RouteOptions(options ...actors.ComponentOption) Option {
	return func(h *handler) { h.options = append(h.options, options...) }
}

// Handler returns next, watched under the path "routes/NAME". Each route is judged alone:
//
//   - One that is deadlocked fails liveness. A request that is long on purpose does not, and nor does a slow client.
//   - One whose requests mostly end in a server error or a panic is DEGRADED. The panic still reaches net/http.
//   - Requests to the handlers of package probes count for nothing.
func Handler(health *actors.NodeHealth, name string, next http.Handler, options ...Option) (http.Handler, error) {
	h := &handler{next: next, route: func(r *http.Request) string { return r.Pattern }, byPattern: true}
	if mux, isMux := next.(*http.ServeMux); isMux {
		RoutesOf(mux)(h)
	}
	noHandler := next == nil || h.route == nil
	if function, isFunction := next.(http.HandlerFunc); isFunction && function == nil {
		noHandler = true
	}
	for _, option := range options {
		if option != nil {
			option(h)
		}
	}
	var err error
	switch {
	case health == nil:
		err = errors.New("the health runtime is nil")
	case noHandler:
		err = errors.New("its handler is nil")
	case h.route == nil:
		err = errors.New("the function or the mux that names its routes is nil")
	}
	if err != nil {
		return nil, fmt.Errorf("server %q: %w", name, err)
	}
	if h.routes, err = health.AddRoutes(name, h.options...); err != nil {
		return nil, err
	}
	return h, nil
}

type handler struct {
	next      http.Handler
	route     func(*http.Request) string
	byPattern bool // and not by a function of the host's
	options   []actors.ComponentOption
	routes    *actors.Routes
}

// patternOf goes on into a mux that is mounted in another.
func patternOf(mux *http.ServeMux, r *http.Request) string {
	next, pattern := mux.Handler(r)
	if inner, isMux := next.(*http.ServeMux); isMux {
		return cmp.Or(patternOf(inner, r), pattern)
	}
	return pattern
}

// routeAfter is the route of a request that has been served. A mux leaves its pattern in the request.
func (h *handler) routeAfter(r *http.Request, before string) string {
	switch {
	case h.byPattern && r.Method != http.MethodConnect:
		return cmp.Or(r.Pattern, before)
	case before == "":
		return h.route(r)
	default:
		return before
	}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	route := http.MethodConnect // for one that it redirects, a mux gives the raw path as the pattern
	if !h.byPattern || r.Method != http.MethodConnect {
		route = h.route(r)
	}
	outerPattern := r.Pattern
	_ = h.routes.Do(r.Context(), route, func(request *actors.Request) error { // the error is only the status, for the record
		followed, answer := follow(w, request)
		defer func() {
			if after := h.routeAfter(r, route); after != route && after != outerPattern {
				request.SetRoute(after)
			}
			answer.begin(http.StatusOK) // as net/http does for a handler that wrote nothing
		}()
		h.next.ServeHTTP(followed, r)
		return answer.failure()
	})
}

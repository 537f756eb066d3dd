// Package httpwatch watches both ends of net/http: the routes that a node serves, and the services that it calls.
//
//	handler, err := httpwatch.Handler(health, "api", mux)
//	transport, err := httpwatch.Transport(health, "payments", http.DefaultTransport)
//
// To watch several handlers or transports under one name, use [NewServer] or [NewClient].
package httpwatch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/kinds/routes"
	"github.com/nodehealth/nodehealth/internal/runtime"
)

// An Option changes how a server is watched.
type Option func(*handler)

// RouteBy names the routes with a function of your own, which must return a pattern and never a raw path. The function
// is called before a request is served. If it returns an empty string or a catch-all pattern, it is called again after
// the request has been served.
func RouteBy(route func(*http.Request) string) Option {
	return func(h *handler) {
		h.routeBy = route
		if route == nil {
			h.mistake = errNoNames
		}
	}
}

// RoutesOf names the routes by the patterns of a mux that middleware hides from [Handler]. The mux may be
// mounted in the watched one, behind [http.StripPrefix] too. Give the option once for each hidden mux.
func RoutesOf(mux *http.ServeMux) Option {
	return func(h *handler) {
		h.hidden = append(h.hidden, mux)
		if mux == nil {
			h.mistake = errNoNames
		}
	}
}

// RouteOptions passes options such as [actors.NotCritical] and [actors.Override] to the server's component.
func RouteOptions(options ...actors.ComponentOption) Option {
	return func(h *handler) { h.options = append(h.options, options...) }
}

var errNoNames = errors.New("the function or the mux that names its routes is nil")

// Handler returns next, watched under the path "routes/NAME". Each route is judged alone:
//
//   - A route that is deadlocked fails liveness. A request that is long on purpose does not, and nor does a slow client.
//   - A route whose requests mostly end in a server error, a timeout or a panic is DEGRADED. The panic still reaches net/http.
//   - Requests to the handlers of package probes count for nothing.
//
// If next is an [http.ServeMux] or a chi router, its patterns are the routes. For another router, see [SetRoute].
func Handler(health *actors.NodeHealth, name string, next http.Handler, options ...Option) (http.Handler, error) {
	if isNil(next) {
		return nil, fmt.Errorf("server %q: its handler is nil", name)
	}
	server, err := NewServer(health, name, options...)
	if errors.Is(err, runtime.ErrNameTaken) {
		return nil, fmt.Errorf("%w; to watch several handlers under one name, use httpwatch.NewServer", err)
	}
	if err != nil {
		return nil, err
	}
	return server.Wrap(next), nil
}

// A Server watches any number of handlers under one name.
type Server struct {
	routes   *actors.Routes
	model    handler // has the options, and no handler of the host's
	wrappers atomic.Int64
}

// NewServer adds the component "routes/NAME". The component counts the requests to every handler that [Server.Wrap]
// returns, and judges them as [Handler] describes.
func NewServer(health *actors.NodeHealth, name string, options ...Option) (*Server, error) {
	s := &Server{}
	for _, option := range options {
		if option != nil {
			option(&s.model)
		}
	}
	mistake := s.model.mistake
	if health == nil {
		mistake = errors.New("the health runtime is nil")
	}
	if mistake != nil {
		return nil, fmt.Errorf("server %q: %w", name, mistake)
	}
	added, err := health.AddRoutes(name, s.model.options...)
	if err != nil {
		return nil, err
	}
	s.routes = added
	return s, nil
}

// Wrap returns next, watched. It has the shape of middleware, and panics if next is nil.
//
// A request that passes through several handlers of one Server counts once, under the most exact route that
// any of them knows. So wrap the outermost handler, and also each router that middleware hides from it.
func (s *Server) Wrap(next http.Handler) http.Handler {
	if isNil(next) {
		panic("httpwatch: Wrap of a nil handler")
	}
	s.wrappers.Add(1)
	wrapper := s.model
	wrapper.server, wrapper.next = s, next
	return &wrapper
}

func isNil(next http.Handler) bool {
	function, isFunction := next.(http.HandlerFunc)
	return next == nil || next == (*http.ServeMux)(nil) || isFunction && function == nil
}

type handler struct {
	server *Server
	next   http.Handler

	// Set by the options.
	routeBy func(*http.Request) string // nil unless the host names the routes
	hidden  []*http.ServeMux
	options []actors.ComponentOption
	mistake error
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	route := h.routeBefore(r)
	if outer := visitOf(r.Context()); outer != nil && outer.server == h.server {
		outer.refine(route, r)
		h.serve(w, r, outer)
		return
	}
	_ = h.server.routes.Do(r.Context(), route, func(request *actors.Request) error { // the error is only for the record
		(*routes.Request)(request).CalledFrom(r.RemoteAddr)
		followed, answer := follow(w, request)
		if underTimeoutHandler(r) {
			answer.heldBack = true
			(*routes.Request)(request).FailsAtDeadline()
		}
		defer answer.begin(http.StatusOK) // as net/http does for a handler that wrote nothing
		if h.needsVisit(route, r) {
			v := &visit{server: h.server, request: request, route: route, path: pathOf(r)}
			defer v.end(r, answer)
			marked := r.WithContext(context.WithValue(r.Context(), visitKey{}, v))
			defer copyBack(r, marked)
			h.serve(followed, marked, v)
		} else {
			h.next.ServeHTTP(followed, r)
		}
		return answer.failure(r.Context())
	})
}

// underTimeoutHandler reports whether an [http.TimeoutHandler] is further out. At the deadline that handler sends
// 503 and throws the response away, while under any other deadline a late response still arrives. The writer cannot
// tell the two apart, since middleware in between may hide it.
func underTimeoutHandler(r *http.Request) bool {
	_, hasDeadline := r.Context().Deadline()
	return hasDeadline && evidence.StartedByTimeoutHandler()
}

// needsVisit reports whether code further in may need the request's [visit]. A router may know the route, another
// wrapper must not count the request again, and a transport may find the body too large. Other requests get no visit,
// because a visit doubles the cost of watching.
func (h *handler) needsVisit(route string, r *http.Request) bool {
	return isCatchAll(route) || h.server.wrappers.Load() > 1 || r.ContentLength != 0
}

// serve calls the host's handler, and then takes the route that a router behind it has left in the request.
func (h *handler) serve(w http.ResponseWriter, r *http.Request, visit *visit) {
	patternBefore := r.Pattern
	defer func() {
		switch {
		case visit.isExact():
		case h.routeBy != nil:
			visit.refine(h.routeBefore(r), r)
		case r.Pattern != patternBefore:
			visit.refine(r.Pattern, r)
		}
	}()
	h.next.ServeHTTP(w, r)
}

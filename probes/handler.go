package probes

import (
	"net/http"
	"slices"
	"strings"

	"github.com/nodehealth/nodehealth/actors"
)

// Option is an argument of [Handler]. The zero value does nothing.
type Option struct {
	showNames bool
}

// WithComponentNames lets /health and /actuator/health show the components below the root's children,
// such as stores/events. Without this option they answer 404 for such a path, whether the component exists or not.
func WithComponentNames() Option { return Option{showNames: true} }

// Handler serves the routes that are safe on an open port. They show statuses and reason codes, and never an
// error's text, a detail or a stack.
//
//	/readyz, /livez, /startupz    200 or 503, with ?verbose, ?exclude=NAME and /readyz/NAME
//	/health, /health/PATH         JSON; 503 when DOWN
//	/actuator/health              as Spring Boot has it, with /liveness, /readiness and /PATH
//
// /readyz, /livez and /startupz read a verdict that is already worked out. They take no lock and allocate nothing.
func Handler(health *actors.NodeHealth, options ...Option) http.Handler {
	return &openHandler{health: health, reports: reports{health: health}, showNames: slices.Contains(options, WithComponentNames())}
}

type openHandler struct {
	health    *actors.NodeHealth
	reports   reports
	showNames bool
}

// ServeHTTP routes by hand: a ServeMux would cost several times what a passing probe does.
func (h *openHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet && r.URL.RawQuery == "" && h.passes(r.URL.Path) {
		writeOK(w)
		return
	}
	if !allowMethod(w, r) {
		return
	}
	route, rest := cutSegment(strings.Trim(r.URL.Path, "/"))
	endpoint, path := cutSegment(rest)
	switch {
	case route == readyz || route == livez || route == startupz:
		h.servePlain(w, r.URL.RawQuery, route, rest)
	case route == "health":
		h.healthAnswer(r, rest).send(w, r)
	case route == "actuator" && endpoint == "health":
		h.serveActuator(w, r, path)
	default:
		refuse(w, http.StatusNotFound, "no such route: this handler serves /readyz, /livez, /startupz, /health and /actuator/health")
	}
}

// passes reports whether path is that of a probe, and the probe passes.
func (h *openHandler) passes(path string) bool {
	switch path {
	case "/" + readyz:
		return h.health.Ready()
	case "/" + livez:
		return h.health.Live()
	case "/" + startupz:
		return h.health.StartedUp()
	}
	return false
}

// hides reports whether a caller must not learn if a component has this path.
func (h *openHandler) hides(path string) bool {
	return !h.showNames && strings.Contains(path, "/")
}

// cutSegment splits a path at its first slash. The path may be decoded, because no component's name holds a slash.
func cutSegment(path string) (first, rest string) {
	first, rest, _ = strings.Cut(path, "/")
	return first, rest
}

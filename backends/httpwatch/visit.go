package httpwatch

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/kinds/routes"
)

// A visit is one request on its way through a [Server]. It travels in the request's context, so that code behind
// any middleware can say which route the request has. That code may run on another goroutine.
type visit struct {
	server  *Server
	request *actors.Request
	path    string // as it arrived
	ended   atomic.Bool

	mu    sync.Mutex // guards route
	route string
}

type visitKey struct{}

// visitOf returns nil if the context is not that of a watched request, or has outlived its request.
func visitOf(ctx context.Context) *visit {
	if v, ok := ctx.Value(visitKey{}).(*visit); ok && !v.ended.Load() {
		return v
	}
	return nil
}

// copyBack copies to the original request what the handler left in the copy that it served. Middleware further out
// reads the pattern and its values afterwards, and net/http removes only the temporary files of the original's form.
func copyBack(original, served *http.Request) {
	if served.Form != nil || served.MultipartForm != nil {
		original.Form, original.PostForm, original.MultipartForm = served.Form, served.PostForm, served.MultipartForm
	}
	if served.Pattern == original.Pattern {
		return
	}
	original.Pattern = served.Pattern
	for segment := range strings.SplitSeq(served.Pattern, "/") {
		if strings.HasPrefix(segment, "{") && segment != "{$}" {
			name := strings.Trim(segment, "{.}")
			original.SetPathValue(name, served.PathValue(name))
		}
	}
}

func (v *visit) isExact() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return !isCatchAll(v.route)
}

// refine takes the route that a router further in has for r, unless the visit has an exact route already.
func (v *visit) refine(route string, r *http.Request) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if route == "" || route == v.route || !isCatchAll(v.route) {
		return
	}
	// A mux leaves its own catch-all pattern in the request, which says less than a longer one from behind it.
	route = under(v.strippedFrom(r), route)
	if !isCatchAll(route) || len(route) > len(v.route) {
		v.route = route
		v.request.SetRoute(route)
	}
}

// strippedFrom returns the prefix that middleware has taken off r's path. It is read from the pattern of the
// route so far, since the path itself may hold an id.
func (v *visit) strippedFrom(r *http.Request) string {
	stripped, isSuffix := strings.CutSuffix(v.path, pathOf(r))
	segments, count := strings.Split(prefixOf(v.route), "/"), strings.Count(stripped, "/")
	if !isSuffix || count >= len(segments) {
		return ""
	}
	return strings.Join(segments[:count+1], "/")
}

// end tells the runtime if a catch-all route has hidden the real route of a request, so that the report can advise on
// the wiring. A catch-all route with a method is taken for a plain handler, such as a file server. A refused request
// proves nothing, because middleware also refuses paths that do not exist.
func (v *visit) end(r *http.Request, answer *response) {
	v.ended.Store(true)
	v.mu.Lock()
	defer v.mu.Unlock()
	if !isCatchAll(v.route) || strings.Contains(v.route, " ") {
		return
	}
	served := r.Method != http.MethodOptions && (answer.status < http.StatusMultipleChoices || isServerError(answer.status))
	below := v.route == "" || strings.Count(strings.TrimSuffix(v.path, "/"), "/") > strings.Count(prefixOf(v.route), "/")
	if served && below {
		(*routes.Request)(v.request).Lumped()
	}
}

func pathOf(r *http.Request) string {
	if r.URL == nil {
		return ""
	}
	return r.URL.Path
}

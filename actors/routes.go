package actors

import (
	"context"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/kinds/routes"
)

// Routes follows the requests to one server, and judges each route alone. Packages backends/httpwatch and
// backends/grpcwatch use it for HTTP and gRPC. Use it directly only for another protocol.
type Routes struct{ handle[*routes.Routes] }

// AddRoutes adds a server. A route that is deadlocked fails liveness, and a route whose requests mostly fail is
// DEGRADED. The options are [NotCritical], [Required], [WaitsOn], [Override] and [OnRemove].
func (h *NodeHealth) AddRoutes(name string, options ...ComponentOption) (*Routes, error) {
	return add[Routes](h.wire(routes.Kind, name, options), routes.New)
}

// Do serves one request. It calls serve on the caller's goroutine, and returns its error. The function serve should
// return nil whenever it has answered, even if the answer reports the client's mistake. A panic counts as a failure,
// and is not recovered. The context must end when the client leaves. An error after the context was cancelled is not
// counted.
//
// The route must be a pattern, and never a raw path. A server keeps 256 routes. Requests to further routes, and to the
// empty route, are counted under "other".
func (r *Routes) Do(ctx context.Context, route string, serve func(*Request) error) error {
	if serve == nil {
		return refuse(routes.Kind, r.cell.Path(), component.ErrNilFunction)
	}
	return r.inner.Do(ctx, route, func(request *routes.Request) error { return serve((*Request)(request)) })
}

// Remove takes the server out of the node. Its requests go on, unwatched.
func (r *Routes) Remove() { r.remove() }

// Request is a request that is being served. A request may be long on purpose, so it can stall only while it waits on a
// lock, or after its client has left. A Request is safe for concurrent use.
type Request routes.Request

// Moved reports that the request has sent or received something. The time for which it counts as stuck starts again
// from zero.
func (r *Request) Moved() { (*routes.Request)(r).Moved() }

// Streaming reports that the response has begun to reach the caller, or that the connection was taken over.
// From then on only a wait on a lock is judged.
func (r *Request) Streaming() { (*routes.Request)(r).Streaming() }

// SetRoute names the route of a request whose router has only now found it.
func (r *Request) SetRoute(route string) { (*routes.Request)(r).SetRoute(route) }

// Ignore leaves the request out of all counts and verdicts. Use it for a health check, for example.
func (r *Request) Ignore() { (*routes.Request)(r).Ignore() }

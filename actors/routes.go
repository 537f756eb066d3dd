package actors

import (
	"context"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/kinds/routes"
)

// Routes follows the requests to one server, and judges each route alone. Packages backends/httpwatch and
// backends/grpcwatch drive it, so only another protocol needs it directly.
type Routes struct {
	handle
	routes *routes.Routes
}

// AddRoutes adds a server. A route that is deadlocked fails liveness, and one whose requests mostly fail is
// DEGRADED. The options are [NotCritical], [Required], [WaitsOn], [Override] and [OnRemove].
func (h *NodeHealth) AddRoutes(name string, options ...ComponentOption) (*Routes, error) {
	w, err := h.wire(routes.Kind, name, options)
	if err != nil {
		return nil, err
	}
	added, r, err := enrol(h, routes.Kind, w, func(cell component.Cell) *routes.Routes { return routes.New(cell, &h.board, w.Settings) })
	return orNil(&Routes{added, r}, err)
}

// Do calls serve on the caller's goroutine, and returns its error. That is nil for an answer, even to a
// caller's mistake. A panic is a failure too, and goes on. ctx must end when the caller leaves; an error after
// it was cancelled counts as nothing.
//
// route is a pattern, and never a raw path. Past 256 of them, and for an empty one, requests count as "other".
func (r *Routes) Do(ctx context.Context, route string, serve func(*Request) error) error {
	if serve == nil {
		return refuse(routes.Kind, r.cell.Path(), component.ErrNilFunction)
	}
	return r.routes.Do(ctx, route, func(request *routes.Request) error { return serve((*Request)(request)) })
}

// Remove takes the server out of the node. Its requests go on, unwatched.
func (r *Routes) Remove() { r.remove() }

// Request is one that is under way. It may be long on purpose, so it stalls only on a lock, or once its caller
// has left. It is safe for concurrent use.
type Request routes.Request

// Moved reports that the request has sent or received something, which starts its time over.
func (r *Request) Moved() { (*routes.Request)(r).Moved() }

// Streaming reports that the response has begun to reach the caller, or that the connection was taken over.
// From then on only a wait on a lock is judged.
func (r *Request) Streaming() { (*routes.Request)(r).Streaming() }

// SetRoute names the route of a request whose router has only now found it.
func (r *Request) SetRoute(route string) { (*routes.Request)(r).SetRoute(route) }

// Ignore has the request count for nothing, as a health check should.
func (r *Request) Ignore() { (*routes.Request)(r).Ignore() }

package model

import (
	"context"
	"fmt"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// server has, for each route, a flow of requests that end at once and at most one request that is blocked.
type server struct {
	*component
	*actors.Routes
	flows   flows               // by route
	blocked map[string]*request // by route
}

type request struct {
	*piece
	handle *actors.Request
	leave  func() // has the caller leave
}

func addServer(c *component) (part, error) {
	if earlier, replaced := c.part.(*server); replaced {
		for _, stop := range earlier.flows {
			stop()
		}
	}
	handle, err := c.host.Health.AddRoutes(c.Name, c.options...)
	return &server{c, handle, flows{}, map[string]*request{}}, err
}

func (s *server) do(step scenario.Step) error {
	switch r := s.blocked[step.Route]; {
	case step.Do == scenario.RouteRequests:
		s.flows.replace(s.host, step.Route, step, func() {
			_ = s.Do(context.Background(), step.Route, func(*actors.Request) error { return callErrors[step.Result] })
		})
	case step.Do == scenario.RequestBegin && r == nil:
		s.begin(step)
	case r == nil:
		return fmt.Errorf("%s: no request to %q has begun", step.Do, step.Route)
	case step.Do == scenario.RequestBegin:
		r.change(step.Wait)
	case step.Do == scenario.RequestLeave:
		r.leave()
	case step.Do == scenario.RequestStream:
		r.handle.Moved()
		r.handle.Streaming()
	case step.Do == scenario.RequestEnd:
		r.end(step.Result)
		delete(s.blocked, step.Route)
	}
	return nil
}

func (s *server) begin(step scenario.Step) {
	ctx, leave := context.WithCancel(context.Background())
	r := &request{leave: leave}
	r.piece = s.newPiece(s.path+" "+step.Route, func() { r.handle.Moved() })
	r.wait, s.blocked[step.Route] = step.Wait, r
	s.host.World.Go(func() {
		defer leave()
		_ = s.Do(ctx, step.Route, func(handle *actors.Request) error { // the error is the one that the step asked for
			r.handle = handle
			r.hold()
			return callErrors[r.result]
		})
	})
}

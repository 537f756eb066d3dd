package model

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// server has, for each route, requests that end at once and at most one that does not.
type server struct {
	host    *Host
	name    string
	handle  *actors.Routes
	flowing map[string]func() // how to stop each route's requests
	blocked map[string]*request
}

type request struct {
	*piece
	handle *actors.Request
	leave  func()
	result scenario.Result
}

func (h *Host) addServer(name string) (remove func(), err error) {
	spec, err := declared(h.node.Routes, name, func(s scenario.Server) string { return s.Name })
	if err != nil {
		return nil, err
	}
	options, err := h.wiring(spec.Wiring)
	if err != nil {
		return nil, err
	}
	if spec.Required {
		options = append(options, actors.Required())
	}
	if spec.NotCritical {
		options = append(options, actors.NotCritical())
	}
	s := &server{host: h, name: name, flowing: map[string]func(){}, blocked: map[string]*request{}}
	s.handle, err = h.Health.AddRoutes(name, options...)
	if err != nil {
		return nil, err
	}
	if removed := h.servers[name]; removed != nil {
		removed.dispose()
	}
	h.servers[name] = s
	return s.handle.Remove, nil
}

// dispose ends the requests of a server that has been replaced.
func (s *server) dispose() {
	for _, route := range slices.Sorted(maps.Keys(s.blocked)) {
		s.blocked[route].release()
	}
	for _, stop := range s.flowing {
		stop()
	}
}

func (s *server) do(step scenario.Step) error {
	switch r := s.blocked[step.Route]; {
	case step.Do == scenario.RouteRequests:
		s.keepServing(step)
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
		r.result = step.Result
		r.release()
		delete(s.blocked, step.Route)
	default:
		return unknownAction(step)
	}
	return nil
}

func (s *server) begin(step scenario.Step) {
	ctx, leave := context.WithCancel(context.Background())
	r, work := &request{leave: leave}, RequestOf(s.name, step.Route)
	r.piece = s.host.newPiece(string(work), work, func() { r.handle.Moved() })
	r.wait, s.blocked[step.Route] = step.Wait, r
	s.host.World.Go(func() {
		defer leave()
		_ = s.handle.Do(ctx, step.Route, func(handle *actors.Request) error { // the error is the one that was asked for
			r.handle = handle
			r.hold()
			return callErrors[r.result]
		})
	})
}

func (s *server) keepServing(step scenario.Step) {
	if stop := s.flowing[step.Route]; stop != nil {
		stop()
	}
	if step.Result == scenario.ResultNone {
		return
	}
	serve := func() {
		_ = s.handle.Do(context.Background(), step.Route, func(*actors.Request) error { return callErrors[step.Result] })
	}
	serve()
	s.flowing[step.Route] = s.host.World.Every(cmp.Or(step.Every, time.Second), serve)
}

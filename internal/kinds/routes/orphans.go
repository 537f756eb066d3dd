package routes

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
)

// maxOrphans bounds the requests that are followed after their timeouts. The oldest are kept, since they stall first.
const maxOrphans = 4096

// anyID is above the id of every goroutine.
const anyID = math.MaxUint64

// orphans are the requests that an http.TimeoutHandler further in has answered. Their handlers may still run, on
// goroutines that never pass through this package. A wait graph finds such a goroutine as a child of the request's
// own. From then on the orphan is judged like any request whose caller has left.
type orphans struct {
	mu      sync.Mutex // guards arrived
	arrived []*Request

	// Under the cell's mutex.
	all           []*Request // oldest first
	lookedAt      time.Duration
	parentsWanted bool // the latest graph lacked some, and a traceback has been asked for
}

// LeavesHandlerBehind says that the request's handler may go on after the request has ended.
func (r *Request) LeavesHandlerBehind() { r.leavesHandler.Store(true) }

func (o *orphans) add(r *Request) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.arrived) < maxOrphans {
		o.arrived = append(o.arrived, r)
	}
}

func (s *Routes) takeInOrphans(now time.Duration) {
	o := &s.orphans
	o.mu.Lock()
	arrived := o.arrived
	o.arrived = nil
	o.mu.Unlock()
	for _, r := range arrived[:min(len(arrived), maxOrphans-len(o.all))] {
		s.meet(now, r)
		r.orphanedAt = max(now, 1)
		r.quiet.Store(true) // the timeout's answer was no move of the handler's
		r.observe(now)
		o.all = append(o.all, r)
	}
}

// withHandlers returns the orphans whose handlers have been found.
func (o *orphans) withHandlers() []*Request {
	return slices.DeleteFunc(slices.Clone(o.all), lacksHandler)
}

// lookForOrphans asks for a graph at the pace at which standing work is looked at. Most handlers have ended by then.
func (s *Routes) lookForOrphans(now time.Duration) {
	o := &s.orphans
	if len(o.all) > 0 && now-max(o.all[0].orphanedAt, o.lookedAt) >= s.options.StallTimeout/6 && s.Node.Life().Has(rules.Started) {
		o.lookedAt = now
		s.others.Look(now)
	}
}

// findHandlers gives each request behind an http.TimeoutHandler the goroutine that runs its handler, and forgets
// the orphans whose handlers have ended. It returns the requests of which the graph says nothing yet.
func (s *Routes) findHandlers(now time.Duration, graph *waitgraph.Graph) (unsure map[*Request]bool) {
	o := &s.orphans
	o.lookedAt = now
	underWay := slices.DeleteFunc(slices.Clone(s.requests), func(r *Request) bool { return r.orphanedAt != 0 })
	h := readHandlers(graph, slices.Concat(o.all, underWay))

	unsure = map[*Request]bool{}
	for _, r := range underWay {
		if h.waiting[r.goroutine] && r.rule.Began() <= graph.Began {
			r.handler = h.takeNewest(r.goroutine, anyID)
			unsure[r] = r.handler == 0
			delete(h.waiting, r.goroutine)
		}
	}
	for parent := range h.waiting {
		h.takeNewest(parent, anyID) // it runs a request that is too young to be known here
	}
	for _, r := range slices.Backward(o.all) {
		if r.lastID == 0 && r.orphanedAt < graph.Began {
			r.lastID = h.lastID
		}
		if r.handler == 0 {
			r.handler = h.takeNewest(r.goroutine, cmp.Or(r.lastID, anyID))
		}
		// With no traceback to be had, a wait on a lock is judged all the same. Any other may be a long poll.
		if r.handler == 0 && o.parentsWanted {
			r.handler = h.takeLocked(cmp.Or(r.lastID, anyID))
		}
	}

	parentless := h.byParent[0]
	o.all = slices.DeleteFunc(o.all, func(r *Request) bool {
		mayBeParentless := len(parentless) > 0 && now-r.orphanedAt < s.options.StallTimeout
		return r.handler == 0 && r.orphanedAt < graph.Began && !mayBeParentless
	})
	wantsParents := len(parentless) > 0 && (slices.ContainsFunc(parentless, isLocked) || slices.ContainsFunc(o.all, lacksHandler))
	if wantsParents {
		evidence.WantLineage()
		if !o.parentsWanted {
			s.others.Look(now)
		}
	}
	o.parentsWanted = wantsParents
	s.requests = append(underWay, o.withHandlers()...)
	return unsure
}

func lacksHandler(r *Request) bool { return r.handler == 0 }

func isLocked(g *waitgraph.Goroutine) bool { return g.Stack.Locked && !g.Woke }

// handlers are the goroutines in a graph that http.TimeoutHandler has started, and that no request has yet.
type handlers struct {
	byParent map[uint64][]*waitgraph.Goroutine // oldest first; under zero if the parent is not known
	waiting  map[uint64]bool                   // the goroutines of requests under way that wait for one of those
	lastID   uint64                            // of all such goroutines that were there before the film began
}

// readHandlers also takes from each request a handler that has ended.
func readHandlers(graph *waitgraph.Graph, requests []*Request) handlers {
	h := handlers{map[uint64][]*waitgraph.Goroutine{}, map[uint64]bool{}, 1}
	free, goroutines := map[uint64]*waitgraph.Goroutine{}, graph.Goroutines()
	for i := range goroutines {
		switch g := &goroutines[i]; {
		case evidence.RunsTimedHandler(g.Stack):
			free[g.ID] = g
			if !g.Born {
				h.lastID = max(h.lastID, g.ID)
			}
		case g.Stack.InRequest && evidence.InTimeoutHandler(g.Stack):
			h.waiting[g.ID] = true
		}
	}
	for _, r := range requests {
		if free[r.handler] == nil {
			r.handler = 0
		} else if r.orphanedAt == 0 {
			delete(h.waiting, r.goroutine)
		}
		delete(free, r.handler)
	}
	for _, g := range free {
		h.byParent[g.Parent] = append(h.byParent[g.Parent], g)
	}
	for _, children := range h.byParent {
		slices.SortFunc(children, func(a, b *waitgraph.Goroutine) int { return cmp.Compare(a.ID, b.ID) })
	}
	return h
}

// takeNewest returns the id of a goroutine's newest child, or zero. One connection's goroutine serves its requests
// in turn, so the newest request is given the newest child. A child past lastID began too late to be the request's,
// and must not be given its clock.
func (h handlers) takeNewest(parent, lastID uint64) uint64 {
	return h.take(parent, func(g *waitgraph.Goroutine) bool { return parent != 0 && g.ID <= lastID })
}

// takeLocked returns the id of a goroutine that waits on a lock and has no known parent, or zero.
func (h handlers) takeLocked(lastID uint64) uint64 {
	return h.take(0, func(g *waitgraph.Goroutine) bool { return isLocked(g) && g.ID <= lastID })
}

func (h handlers) take(parent uint64, fits func(*waitgraph.Goroutine) bool) uint64 {
	for i, g := range slices.Backward(h.byParent[parent]) {
		if fits(g) {
			h.byParent[parent] = slices.Delete(h.byParent[parent], i, i+1)
			return g.ID
		}
	}
	return 0
}

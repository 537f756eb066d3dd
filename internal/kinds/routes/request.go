package routes

import (
	"cmp"
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/errchain"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/hostcall"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
)

// shards is the number of lists, each with its own mutex, over which the open requests are spread.
const shards = 16

// RequestFrame is the start of the name of the stack frame that marks where a request's handler begins.
var RequestFrame = evidence.MethodsOf[Request]() + "serve"

// Request is a request that is being served.
type Request struct {
	// These are set before the request is in its shard.
	routes    *Routes
	shard     *shard
	ctx       context.Context // and not its channel, which would have to be made
	goroutine uint64

	// The request's goroutines write these.
	route              atomic.Pointer[route]
	quiet              component.Flag // each pass sets it, so that a short request only reads it
	address            string         // may be read once addressed is set
	addressed          atomic.Bool
	streaming, ignored atomic.Bool
	leavesHandler      atomic.Bool
	failsAtDeadline    atomic.Bool
	counted            atomic.Bool // a pass sets it too

	previous, next *Request // under its shard's mutex

	// Under the cell's mutex.
	rule       *rules.Request // nil until a pass has seen it
	key        uint64
	handler    uint64        // the goroutine on which an http.TimeoutHandler runs its handler, once that is known
	orphanedAt time.Duration // zero while the request is under way
	lastID     uint64        // the highest id that its handler can have; zero until a graph has shown that
}

// shard is a list of requests under way, newest first.
type shard struct {
	mu    sync.Mutex // guards the rest
	first *Request
	_     [48]byte // to a cache line
}

func (s *shard) add(r *Request) {
	s.mu.Lock()
	r.next = s.first
	if r.next != nil {
		r.next.previous = r
	}
	s.first = r
	s.mu.Unlock()
}

func (s *shard) remove(r *Request) {
	s.mu.Lock()
	if r.previous == nil {
		s.first = r.next
	} else {
		r.previous.next = r.next
	}
	if r.next != nil {
		r.next.previous = r.previous
	}
	s.mu.Unlock()
}

// appendTo appends the shard's requests, except those that are ignored.
func (s *shard) appendTo(requests []*Request) []*Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	for r := s.first; r != nil; r = r.next {
		if !r.ignored.Load() {
			requests = append(requests, r)
		}
	}
	return requests
}

// Do serves one request, on the caller's goroutine. A panic counts as a failure, and is not recovered.
func (s *Routes) Do(ctx context.Context, routeName string, handler func(*Request) error) (err error) {
	r := &Request{routes: s, shard: &s.shards[rand.Uint32N(shards)], ctx: ctx, goroutine: s.Board.Tracer().Caller()}
	r.route.Store(s.route(routeName))
	r.shard.add(r)
	returned := false
	defer func() {
		if !returned { // and not recovered, so that the server gets the panic with its stack as it was
			err = hostcall.LocatePanic(errPanicked)
		}
		r.end(err)
	}()
	err = r.serve(handler)
	returned = true
	return err
}

//go:noinline
func (r *Request) serve(handler func(*Request) error) error { return handler(r) }

func (r *Request) end(err error) {
	r.shard.remove(r)
	r.Moved() // a pass may have started its clock
	if r.leavesHandler.Load() {
		r.routes.orphans.add(r)
	}
	if err == nil && r.timedOut() {
		err = ErrTimedOut
	}
	r.count(err)
	if err != nil && component.NeedsRestart(err) {
		r.routes.restart.Note(r.route.Load().rule.Name, err)
	}
}

// count adds the request to its route's outcomes, unless that has been done.
func (r *Request) count(err error) {
	route, counted := r.route.Load(), r.counted.Swap(true)
	switch {
	case counted, r.ignored.Load():
	case err == nil:
		route.ended.Add(1)
	case errchain.Is(r.ctx.Err(), context.Canceled), errchain.Is(err, context.Canceled):
		// The client has left, so the error went to nobody and is usually about the cancellation. A proxy even panics
		// to say so.
	default:
		route.ended.Add(1)
		route.failed.Add(1)
		next := r.routes.Node.Timeline().Ticks + 1
		previous := route.storesFrom.Swap(next)
		if previous != next { // one error is stored in each tick, so that a flood costs little
			r.routes.Cell.StoreError(err, route.rule.Name, false)
		}
	}
}

// CalledFrom takes the address of the request's caller. Only the request's own goroutine may call it, once.
func (r *Request) CalledFrom(address string) {
	r.address = address
	r.addressed.Store(true)
}

// Moved notes that the request has sent or received something.
func (r *Request) Moved() {
	// Every short request sends something, so only a helper's goroutine stands out by doing so.
	if tracer := r.routes.Board.Tracer(); tracer.On() && tracer.Caller() != r.goroutine {
		tracer.Progressed()
	}
	r.quiet.Set(false)
}

// Streaming notes that the response has begun to reach the caller, or that the connection was taken over.
func (r *Request) Streaming() { r.streaming.Store(true) }

// Ignore leaves the request out of all counts and verdicts.
func (r *Request) Ignore() { r.ignored.Store(true) }

// SetRoute moves the request to a route that was not known when the request began.
func (r *Request) SetRoute(name string) { r.route.Store(r.routes.route(name)) }

// observe tells the request's rule what has happened since the last pass.
func (r *Request) observe(now time.Duration) {
	moved := !r.quiet.Load()
	if moved {
		r.quiet.Store(true)
	}
	r.rule.Observe(now, moved, r.orphanedAt != 0 || !r.streaming.Load() && r.ctx.Err() != nil)
}

// piece describes the request, which has not moved since a time.
func (r *Request) piece(since time.Duration) stall.Piece {
	s := r.routes
	work := waitgraph.Work{Title: s.title, Sort: waitgraph.Request, Goroutine: cmp.Or(r.handler, r.goroutine), Began: r.rule.Began(), Since: since}
	work.Streaming = r.streaming.Load()
	if r.addressed.Load() && r.orphanedAt == 0 && r.ctx.Err() == nil {
		work.Caller = r.address
	}
	if quiet := r.rule.QuietSince(); quiet > work.Began {
		work.Progressed = quiet
	}
	if s.Node.Simulated() {
		work.Name = s.Cell.Path() + " " + r.route.Load().rule.Name
	}
	return stall.Piece{Work: work, Key: r.key}
}
